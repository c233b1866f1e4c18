"""Holds a parsed config against a table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from healthd.documents import table_at
from healthd.key_tables.notation import load
from healthd.key_tables.readings import folded, plain_readings
from healthd.key_tables.rules import ANY_KEY, EACH_ITEM, Form, Outcome, Place, Table
from healthd.key_tables.wording import either, must_be
from healthd.model.complaint import Complaint, Effect, Key

_KINDS = (
    (str, "text"),
    (dict, "table"),
    (list, "list"),
    (bool, "boolean"),
    (int, "integer"),
    (float, "number"),
    (type(None), "null"),
)
# What JavaScript's Number() reads.
_NUMBER = r"\s*(?:[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|Infinity)|0[xXoObB][0-9a-fA-F]+)\s*"


def complaints_about(table: Path, document: Any) -> list[Complaint]:
    """Gravest first, and at most one for each key. A key that the table does not know is no fault."""
    rules = load(table)
    complaints = _Judge(rules, document).value(rules.root, document, (), rules.outcome)
    gravity = {effect: rank for rank, effect in enumerate(Effect)}
    found: dict[Key, Complaint] = {}
    for complaint in sorted(complaints, key=lambda one: gravity[one.effect]):
        found.setdefault(complaint.key, complaint)
    return [one._replace(is_silent=True) if rules.outcome.is_silent else one for one in found.values()]


def _complaint(key: Key, problem: str, outcome: Outcome, readings: tuple[Any, ...] = ()) -> Complaint:
    return Complaint(key, problem, outcome.effect, readings, outcome.is_silent)


def kind_of(value: Any) -> str:
    for cls, kind in _KINDS:
        if isinstance(value, cls):
            return kind
    return "date"


def _near_miss(name: str, events: Place) -> str:
    """Real events can be three letters apart, as are those for before and after."""
    from rapidfuzz.distance import OSA

    plain = folded(name)
    distance, event = min((OSA.distance(plain, folded(one), score_cutoff=2), one) for one in events.below)
    return event if distance <= (2 if len(event) > 8 else 1) and event[0].isupper() else ""


class _Judge:
    def __init__(self, table: Table, document: Any) -> None:
        self._table = table
        self._document = document

    def value(self, place: Place, value: Any, key: Key, outcome: Outcome, suggests: bool = True) -> Iterator[Complaint]:
        outcome = place.outcome or outcome
        kind = kind_of(value)
        form = next((form for form in place.allowed if self._is_form(value, kind, form)), None)
        if form is None:
            readings = self._readings(place, value, outcome) if suggests else ()
            yield _complaint(key, must_be(place.allowed, kind), outcome, readings)
        elif kind in ("list", "table"):
            # The top's own outcome is only for a file that is no table at all.
            outcome = outcome if key else self._table.outcome
            for rules in (form.inside, place) if form.inside else (place,):
                yield from (self._items if kind == "list" else self._keys)(rules, value, key, outcome)

    def _items(self, place: Place, items: Any, key: Key, outcome: Outcome) -> Iterator[Complaint]:
        if rules := place.below.get(EACH_ITEM):
            for index, item in enumerate(items):
                yield from self.value(rules, item, (*key, index), outcome)

    def _keys(self, place: Place, entry: Any, key: Key, outcome: Outcome) -> Iterator[Complaint]:
        for name, item in entry.items():
            if not isinstance(name, str) or name == EACH_ITEM:
                continue
            if fault := place.wrong.get(name) or self._misnamed(place, name):
                yield _complaint((*key, name), fault[0], fault[1] or outcome)
            elif rules := place.below.get(name) or place.below.get(ANY_KEY):
                yield from self.value(rules, item, (*key, name), outcome)
        for names, own in place.required:
            if any(name in entry for name in names):
                continue
            if len(names) == 1:
                yield _complaint((*key, names[0]), "is required, and is missing", own or outcome)
            else:
                yield _complaint(key, f"must have {either(names)}", own or outcome)
        for conditions, rules in place.also:
            if all(condition.holds(entry) for condition in conditions):
                yield from self._keys(rules, entry, key, outcome)

    def _misnamed(self, place: Place, name: str) -> tuple[str, Outcome | None] | None:
        if name in place.below:
            return None
        if place.foreign_events:
            foreign, outcome = place.foreign_events
            if name in foreign:
                return "is another agent's hook event, so its hooks never run", outcome
            meant = _near_miss(name, place)
            return (f"is not a hook event; the nearest is {meant}", outcome) if meant else None
        if self._table.is_strict and ANY_KEY not in place.below:
            plain = folded(name)
            return next(((f"must be spelt {known}", None) for known in place.below if folded(known) == plain), None)
        return None

    def _is_form(self, value: Any, kind: str, form: Form) -> bool:
        if form.kind == "any":
            return True
        if kind == "text":
            is_variable = bool(self._table.variable and self._table.variable.search(value))
            if form.kind in ("integer", "number", "boolean") and "quoted" in self._table.tolerates:
                return is_variable or bool(re.fullmatch("(?i)true|false" if form.kind == "boolean" else _NUMBER, value))
            if form.kind == "text" and is_variable:
                return True
        is_whole = kind == "number" and "whole_floats" in self._table.tolerates and value.is_integer()
        if (
            form.kind != kind
            and (form.kind, kind) != ("number", "integer")
            and not (form.kind == "integer" and is_whole)
        ):
            return False
        if form.choices:
            return value in form.choices
        if form.pattern:
            return bool(form.pattern.fullmatch(value))
        if form.key_of:
            return value in table_at(self._document, form.key_of)
        size = len(value) if kind in ("text", "list", "table") else value
        is_low = form.low is not None and (size <= form.low if form.excludes_low else size < form.low)
        return not is_low and (form.high is None or size <= form.high)

    def _readings(self, place: Place, value: Any, outcome: Outcome) -> tuple[Any, ...]:
        """Only one that is itself without fault."""
        forms = [form for form in place.allowed if not form.is_tolerated]
        # A false where a footer's text belongs means "none", and a bare number for a duration has no unit.
        if isinstance(value, bool) and place.is_named:
            return ()
        forms = [form for form in forms if not (form.pattern and isinstance(value, int))]
        found = [one for form in forms for one in plain_readings(value, form.kind, form.choices)]
        sound = [one for one in found if not any(self.value(place, one, ("",), outcome, suggests=False))]
        return (sound[0],) if sound and all(one == sound[0] and type(one) is type(sound[0]) for one in sound) else ()
