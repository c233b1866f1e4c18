"""What a text says once an edit is made, and which of several such readings was meant."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from fallbacks.formats import Format, ParseError, parse
from fallbacks.slips.edits import Edit, Fit
from fallbacks.values import Fact, facts, within


class TooManyEditsError(Exception):
    """Trying them all would take too long."""


@dataclass
class Reading:
    edit: Edit
    text: str
    value: Any
    costs: tuple[int, ...] = ()
    """What speaks against it, by kind of evidence."""
    is_misindented: bool = False
    forgets: Counter[Fact] = field(default_factory=Counter)
    """What the last good copy has, and it has not."""
    fit: Fit = Fit.CROWDED
    """The best among the edits that say the same."""

    def in_whole(self, text: str, start: int, format: Format) -> "Reading | None":
        """For a reading of the part of `text` from `start` on: that of all of it, if it parses."""
        edit = replace(self.edit, at=self.edit.at + start)
        mended = edit.applied_to(text)
        try:
            return replace(self, edit=edit, text=mended, value=parse(mended.encode(), format))
        except ParseError:
            return None

    def is_no_worse_than(self, other: "Reading") -> bool:
        costs = zip((*self.costs, self.edit.oddness), (*other.costs, other.edit.oddness), strict=True)
        return all(ours <= theirs for ours, theirs in costs) and self.forgets <= other.forgets

    def beats(self, other: "Reading") -> bool:
        """No evidence is weighed against another: where two kinds disagree, neither reading wins."""
        if not self.is_no_worse_than(other) or other.is_no_worse_than(self):
            return False
        if (self.costs, self.edit.oddness) != (other.costs, other.edit.oddness):
            return True
        # History alone says little of a list that has been rewritten since.
        rewritten = {path for path, _ in self.forgets if path[-1:] == (None,)}
        kept = other.forgets - self.forgets
        return any(path[-1:] != (None,) or (path not in rewritten and fact[0] == "=") for path, fact in kept)

    def disputes(self, best: "Reading") -> bool:
        """Whether this stays a reading although it is misindented, or undoes no slip.

        New lines may be indented carelessly, so indentation alone does not put a bracket where it fits the layout less.
        """
        if self.forgets < best.forgets:
            return True
        if best.edit.fit is None or self.fit <= best.fit or best.forgets < self.forgets:
            return False
        return _nested_alike(self.value) <= _nested_alike(best.value)


def _nested_alike(value: Any) -> int:
    """How many mappings share a key with the one that holds them, as a record does that is put inside its neighbour."""
    pairs = ((outer, inner) for outer in within(value, dict) for inner in outer.values() if isinstance(inner, dict))
    return sum(not outer.keys().isdisjoint(inner) for outer, inner in pairs)


def _rank(one: Reading) -> tuple[int, ...]:
    """Among edits that say the same: the best laid out, and then one that a cut would explain as well."""
    return one.edit.is_rival, sum(one.costs), one.edit.oddness, one.edit.is_sure


def likeliest(readings: list[Reading], old: Any) -> list[Reading]:
    """Those that no other beats, one for each value. `old` is the value of the last good copy, or None."""
    by_value: dict[str, Reading] = {}
    for one in sorted(readings, key=_rank):
        first = by_value.setdefault(repr(one.value) if len(readings) > 1 else "", one)
        first.fit = max(first.fit, one.edit.fit or Fit.CROWDED)
    distinct = list(by_value.values())
    if old is not None and len(distinct) > 1:
        known = Counter(facts(old))
        for one in distinct:
            one.forgets = known - Counter(facts(one.value))
    slips = [one for one in distinct if not one.edit.is_rival]
    slips = [one for one in slips if not one.is_misindented] or slips
    best = [one for one in slips if not any(other.beats(one) for other in slips)]
    others = (one for one in distinct if one not in slips)
    rivals = [one for one in others if best and all(one.disputes(ours) for ours in best)]
    return sorted([*best, *rivals], key=lambda one: one.edit.at)
