"""A chain asks ordered sources for content, and records what each one said."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

# For a config, a persona and its kin, and a state file. Real copies come before similar names, and those before
# anything generic.
CONFIG = ("last_good", "git", "sibling", "alias", "parent", "worktree", "generic")
RESOURCE = ("last_good", "git", "sibling", "similar", "generic")
# What a damaged state still holds is newer than any copy, so `salvage` is tried before this chain.
STATE = ("last_good", "git", "sibling", "fresh", "generic")
# The file is there, but does not load in time.
SLOW = ("retry", "last_good", "git", "chunks", "generic")


@dataclass(frozen=True)
class Candidate:
    """Content that could take a damaged or missing file's place."""

    data: bytes
    source: str
    origin: Path | None = None
    """The file that holds these bytes, if one does."""
    lost: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class Source:
    """`offer` yields candidates, best first. It is called only if the chain gets this far."""

    name: str
    offer: Callable[[], Iterable[Candidate]]


@dataclass(frozen=True)
class Step:
    """`result` is `used`, `nothing`, `rejected` or `failed`."""

    source: str
    result: str
    detail: str = ""


@dataclass(frozen=True)
class Outcome:
    candidate: Candidate | None
    steps: tuple[Step, ...]


def run_chain(sources: Iterable[Source], objection: Callable[[Candidate], str | None] = lambda _: None) -> Outcome:
    """The first candidate against which there is no objection. A source that fails stops no later one."""
    steps: list[Step] = []
    for source in sources:
        step = Step(source.name, "nothing")
        try:
            for candidate in source.offer():
                reason = objection(candidate)
                if reason is None:
                    return Outcome(candidate, (*steps, Step(source.name, "used", candidate.note)))
                step = Step(source.name, "rejected", reason)
        except (OSError, ValueError) as error:
            step = Step(source.name, "failed", str(error))
        steps.append(step)
    return Outcome(None, tuple(steps))


def sources_in_order(order: Iterable[str], offers: Mapping[str, Callable[[], Iterable[Candidate]]]) -> list[Source]:
    """The sources of one chain, among those that the caller can supply."""
    return [Source(name, offers[name]) for name in order if name in offers]
