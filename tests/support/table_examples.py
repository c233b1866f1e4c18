"""Small configs derived from the rules of a table of keys: right ones, and ones with a single fault."""

from typing import Any, NamedTuple

from healthd.key_tables import complaints_about
from healthd.key_tables.notation import load
from healthd.key_tables.rules import ANY_KEY, EACH_ITEM
from healthd.model.complaint import Complaint

_GONE = object()
_ANY_NAME = "zz"
_OF_EACH_KIND = ("Zq q", 7, True, ["Zq q"], {"zq": "Zq"}, 1.5, "7", None)
_PLAIN = {"text": "Zq", "boolean": True, "null": None}


class Example(NamedTuple):
    key: tuple
    document: Any
    complaint: Complaint | None
    """What the table says of it."""


def examples_of(table, wrong_for_each_key=1):
    """Each choice and form that a key allows, values that it does not, its absence, and each misplaced key."""
    seen, wrong = set(), {}
    for key, document in _documents(load(table).root, (), lambda value: value, ()):
        if (text := repr(document)) in seen:
            continue
        seen.add(text)
        complaints = complaints_about(table, document)
        if not complaints:
            yield Example(key, document, None)
        elif len(complaints) == 1 and wrong.get(rule := (key, complaints[0].key), 0) < wrong_for_each_key:
            wrong[rule] = wrong.get(rule, 0) + 1
            yield Example(key, document, complaints[0])


def _right(place, form=None):
    form = form or place.allowed[0]
    if form.choices or form.example:
        return form.example or form.choices[0]
    if form.kind in ("integer", "number"):
        return int(min(max((form.low or 0) + 1, 2), form.high or 2e9))
    if form.kind == "table":
        return _filled([form.inside, place], {})
    if form.kind == "list":
        items = (form.inside or place).below.get(EACH_ITEM)
        return [_right(items)] if items else []
    return _PLAIN.get(form.kind, "Zq")


def _with_shapes(places, entry):
    for place in filter(None, places):
        yield place
        for conditions, rules in place.also:
            if all(one.holds(entry) for one in conditions):
                yield from _with_shapes([rules], entry)


def _value_for(name, places, entry):
    known = [place.below[name] for place in _with_shapes(places, entry | {name: "Zq"}) if name in place.below]
    return _right(known[0]) if known else "Zq"


def _filled(places, entry):
    """With its required keys, which may require more."""
    for place in _with_shapes(places, entry):
        for names, _ in place.required:
            if not any(name in entry for name in names):
                return _filled(places, entry | {names[0]: _value_for(names[0], places, entry)})
    return entry


def _documents(place, key, put, shapes_seen):
    """`put` makes the whole document from a value for this place."""
    for form in place.allowed:
        if form.choices or not (form.kind == "any" or form.key_of or form.is_tolerated):
            yield from ((key, put(value)) for value in form.choices or [_right(place, form)])
        if form.kind in ("integer", "number") and len(place.allowed) == 1:
            beyond = [bound + step for bound, step in ((form.low, -1), (form.high, 1)) if bound is not None]
            yield from ((key, put(int(value))) for value in beyond)
    for value in _OF_EACH_KIND:
        if not any(form.kind == "any" for form in place.allowed):
            yield (*key, None), put(value)
    for form in place.allowed:
        inside = None if form.inside in shapes_seen else form.inside
        if form.kind == "list":
            if items := (inside or place).below.get(EACH_ITEM):
                yield from _documents(items, (*key, 0), lambda value: put([value]), ())
        elif form.kind in ("table", "any"):
            for rules in filter(None, (inside, place)):
                yield from _entries(rules, [form.inside, place], {}, key, put)


def _entries(rules, places, given, key, put):
    base = _filled(places, given)

    def put_at(name):
        def with_value(value):
            if value is _GONE:
                return put({other: item for other, item in base.items() if other != name})
            return put(_filled(places, given | {name: value}))

        return with_value

    # One use of a shape stands for those beside it, as one event's hooks do for all.
    shapes_seen = []
    for name, place in rules.below.items():
        name = _ANY_NAME if name == ANY_KEY else name
        yield from _documents(place, (*key, name), put_at(name), tuple(shapes_seen))
        shapes_seen += [form.inside for form in place.forms if form.inside]
    for names, _ in rules.required:
        yield (*key, names[0]), put_at(names[0])(_GONE)
    hooks = [{"hooks": [{"type": "command", "command": "true"}]}]
    for name in rules.wrong:
        yield (*key, name), put_at(name)(hooks if name[0].isupper() else "Zq")
    if rules.foreign_events:
        for name in (*rules.foreign_events[0], next(iter(rules.below))[:-1]):
            yield (*key, name), put_at(name)(hooks)
    for conditions, more in rules.also:
        entry = dict(given)
        for condition in conditions:
            name = condition.keys[0].replace(ANY_KEY, _ANY_NAME)
            if not condition.values:
                entry[name] = _value_for(name, [more, *places], entry)
            elif word := condition.values[0]:
                entry[name] = int(word) if word.isdigit() else word
        yield from _entries(more, places, entry, key, put)
