"""A table, once it is read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from healthd.model.complaint import Effect

ANY_KEY, EACH_ITEM = "*", "[]"


class Outcome(NamedTuple):
    effect: Effect
    is_silent: bool


class Form(NamedTuple):
    """One of the things that a value may be."""

    kind: str
    low: float | None = None
    """Bounds a number, or the length of a text or list."""
    high: float | None = None
    choices: tuple[str, ...] = ()
    pattern: re.Pattern[str] | None = None
    """Text matches it. A list has an item that does."""
    called: str = ""
    inside: "Place | None" = None


class Place:
    """The rules for one value. An outcome of None is that of the place above."""

    def __init__(self, outcome: Outcome | None, forms: tuple[Form, ...] = ()) -> None:
        self.outcome = outcome
        self.forms = forms
        self.below: dict[str, Place] = {}
        self.required: list[tuple[tuple[str, ...], Outcome | None]] = []
        """One key of each tuple must be there."""
        self.wrong: dict[str, tuple[str, Outcome | None]] = {}
        """Keys that do not belong here, each with its problem."""
        self.events: tuple[tuple[str, ...], Outcome | None] | None = None
        """Names of hook events elsewhere. Where this is set, a near miss of a known key is a fault too."""
        self.also: list[tuple[Condition | None, Place]] = []

    def allowed(self) -> tuple[Form, ...]:
        """Without a type of its own, it is what its keys imply."""
        if self.forms or not any(self.parts()):
            return self.forms
        return (Form("list" if EACH_ITEM in self.below else "table"),)

    def parts(self) -> Iterator[object]:
        yield from (self.below, self.required, self.wrong, self.also)


class Condition(NamedTuple):
    key: str
    values: tuple[str, ...]
    """An empty one stands for the key's absence. With none, the key only has to be there."""


class Table(NamedTuple):
    root: Place
    outcome: Outcome
    variable: re.Pattern[str] | None
    tolerates: frozenset[str]
    is_strict: bool
