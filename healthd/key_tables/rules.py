"""A table, once it is read."""

import re
from typing import Any, NamedTuple

from healthd.model.complaint import Effect

ANY_KEY, EACH_ITEM = "*", "[]"


class Outcome(NamedTuple):
    effect: Effect
    is_silent: bool


class Form(NamedTuple):
    """One of the things that a value may be."""

    kind: str
    low: float | None = None
    """Bounds a number, or the length of anything else."""
    high: float | None = None
    excludes_low: bool = False
    choices: tuple[str, ...] = ()
    pattern: re.Pattern[str] | None = None
    called: str = ""
    example: str = ""
    key_of: str = ""
    """The value names a key of this table at the top of the config."""
    inside: "Place | None" = None
    is_tolerated: bool = False
    """It is no fault, but is never named or suggested."""


class Condition(NamedTuple):
    keys: tuple[str, ...]
    values: tuple[str, ...]
    """An empty one stands for the key's absence. With none, one of the keys only has to be there."""

    def holds(self, entry: dict[Any, Any]) -> bool:
        if not self.values:
            return any(bool(entry) if key == ANY_KEY else key in entry for key in self.keys)
        if self.keys[0] not in entry:
            return "" in self.values
        value = entry[self.keys[0]]
        return any(value == (int(word) if word.isdigit() else word) for word in self.values if word)


class Place:
    """The rules for one value. An outcome of None is that of the place above."""

    def __init__(self, outcome: Outcome | None, forms: tuple[Form, ...] = ()) -> None:
        self.outcome = outcome
        self.forms = forms
        self.is_named = False
        """It is a key that the table names, and not any key or item."""
        self.below: dict[str, Place] = {}
        self.required: list[tuple[tuple[str, ...], Outcome | None]] = []
        """One key of each tuple must be there."""
        self.wrong: dict[str, tuple[str, Outcome | None]] = {}
        """Keys that do not belong here, each with its problem."""
        self.foreign_events: tuple[tuple[str, ...], Outcome | None] | None = None
        """Where this is set the keys are hook events, and a near miss of one is a fault too."""
        self.also: list[tuple[tuple[Condition, ...], Place]] = []
        """More rules for the same table, where all the conditions hold."""

    @property
    def allowed(self) -> tuple[Form, ...]:
        """Without a type of its own, it is what the rules below it imply."""
        return self.forms or (_LIST if EACH_ITEM in self.below else _TABLE)


_LIST, _TABLE = (Form("list"),), (Form("table"),)


class Table(NamedTuple):
    root: Place
    outcome: Outcome
    variable: re.Pattern[str] | None
    tolerates: frozenset[str]
    is_strict: bool
