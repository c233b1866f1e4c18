"""Holds a parsed config against a table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from healthd.layouts.key_tables.notation import load
from healthd.layouts.key_tables.readings import folded, plain_readings
from healthd.layouts.key_tables.rules import ANY_KEY, EACH_ITEM, Condition, Form, Outcome, Place, Table
from healthd.layouts.key_tables.wording import either, must_be
from healthd.model.complaint import Complaint, Key

_KINDS = (
    (bool, "boolean"),
    (str, "text"),
    (dict, "table"),
    (list, "list"),
    (int, "integer"),
    (float, "number"),
    (type(None), "null"),
)


def complaints_about(table: Path, document: Any) -> list[Complaint]:
    """At most one for each key. A key that the table does not know is no fault."""
    rules = load(table)
    found: dict[Key, Complaint] = {}
    for complaint in _judge(rules, rules.root, document, (), rules.outcome):
        found.setdefault(complaint.key, complaint)
    return list(found.values())


def _complaint(key: Key, problem: str, outcome: Outcome, readings: tuple[Any, ...] = ()) -> Complaint:
    return Complaint(key, problem, outcome.effect, readings, outcome.is_silent)


def _kind_of(value: Any) -> str:
    return next((kind for cls, kind in _KINDS if isinstance(value, cls)), "date")


def _judge(
    table: Table, place: Place, value: Any, key: Key, outcome: Outcome, *, suggests: bool = True
) -> Iterator[Complaint]:
    outcome = place.outcome or outcome
    if forms := place.allowed():
        of_its_kind = [form for form in forms if _has_kind(table, value, form.kind)]
        form = next((form for form in of_its_kind if _fits(table, value, form)), None)
        if form is None:
            readings = _readings(table, place, value, outcome) if suggests else ()
            yield _complaint(key, must_be(forms, "" if of_its_kind else _kind_of(value)), outcome, readings)
            return
        if form.inside:
            yield from _judge_inside(table, form.inside, value, key, outcome)
    yield from _judge_inside(table, place, value, key, outcome)


def _judge_inside(table: Table, place: Place, value: Any, key: Key, outcome: Outcome) -> Iterator[Complaint]:
    if isinstance(value, list) and EACH_ITEM in place.below:
        for index, item in enumerate(value):
            yield from _judge(table, place.below[EACH_ITEM], item, (*key, index), outcome)
    if not isinstance(value, dict):
        return
    for name, item in value.items():
        if not isinstance(name, str):
            continue
        if fault := place.wrong.get(name) or _misnamed(table, place, name):
            yield _complaint((*key, name), fault[0], fault[1] or outcome)
        elif name != EACH_ITEM and (below := place.below.get(name) or place.below.get(ANY_KEY)):
            yield from _judge(table, below, item, (*key, name), outcome)
    for names, own in place.required:
        if not any(name in value for name in names):
            if len(names) == 1:
                yield _complaint((*key, names[0]), "is required, and is missing", own or outcome)
            else:
                yield _complaint(key, f"must have {either(names)}", own or outcome)
    for condition, case in place.also:
        if condition is None or _holds(condition, value):
            yield from _judge_inside(table, case, value, key, outcome)


def _holds(condition: Condition, entry: dict[Any, Any]) -> bool:
    if condition.key not in entry:
        return "" in condition.values
    value = entry[condition.key]
    word = str(value).lower() if isinstance(value, bool) else value
    return not condition.values or (word != "" and word in condition.values)


def _misnamed(table: Table, place: Place, name: str) -> tuple[str, Outcome | None] | None:
    if name in place.below:
        return None
    if place.events:
        foreign, outcome = place.events
        if meant := _near_miss(name, place):
            return f"is not a hook event; the nearest is {meant}", outcome
        return ("is not one of this agent's hook events", outcome) if name in foreign else None
    if table.is_strict and ANY_KEY not in place.below:
        plain = folded(name)
        return next(((f"must be spelt {known}", None) for known in place.below if folded(known) == plain), None)
    return None


def _near_miss(name: str, place: Place) -> str:
    """Real events can be three letters apart, as are those for before and after."""
    from rapidfuzz.distance import OSA

    plain = folded(name)
    distance, event = min((OSA.distance(plain, folded(one), score_cutoff=2), one) for one in place.below if one[1:])
    return event if distance <= (2 if len(event) > 8 else 1) else ""


def _is_variable(table: Table, value: Any) -> bool:
    return isinstance(value, str) and bool(table.variable and table.variable.search(value))


def _has_kind(table: Table, value: Any, kind: str) -> bool:
    found = _kind_of(value)
    if kind in (found, "any") or (kind, found) == ("number", "integer"):
        return True
    if (kind, found) == ("integer", "number"):
        return "whole_floats" in table.tolerates and bool(value.is_integer())
    if found == "text" and kind in ("integer", "number", "boolean") and "quoted" in table.tolerates:
        return _is_variable(table, value) or (
            value.lower() in ("true", "false") if kind == "boolean" else _is_number(value)
        )
    return False


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _fits(table: Table, value: Any, form: Form) -> bool:
    if _is_variable(table, value) or (isinstance(value, str) and form.kind != "text"):
        return True
    if form.choices and value not in form.choices:
        return False
    if form.pattern:
        texts = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
        if not any(form.pattern.fullmatch(text) or _is_variable(table, text) for text in texts):
            return False
    size = len(value) if isinstance(value, str | list | dict) else value
    return not (form.low is not None and size < form.low) and not (form.high is not None and size > form.high)


def _readings(table: Table, place: Place, value: Any, outcome: Outcome) -> tuple[Any, ...]:
    """Only one that is itself without fault."""
    found = [one for form in place.allowed() for one in plain_readings(value, form.kind, form.choices)]
    sound = [one for one in found if not any(_judge(table, place, one, (), outcome, suggests=False))]
    return (sound[0],) if sound and all(one == sound[0] and type(one) is type(sound[0]) for one in sound) else ()
