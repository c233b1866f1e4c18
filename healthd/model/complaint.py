"""What an agent has against a config that parses, and how that is found out."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

Key = tuple[str | int, ...]
"""The keys and list indexes that lead to a value. Empty for the whole file."""
_LONGEST_NAME = 200


def key_name(key: Key) -> str:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
    return f"`{name.removeprefix('.')[:_LONGEST_NAME]}`"


class Effect(StrEnum):
    """Gravest first."""

    STOPS = "stops"
    """The agent does not start."""
    DROPS_FILE = "drops_file"
    """It starts, and ignores the whole file."""
    DROPS_KEY = "drops_key"
    """It starts, and ignores this key or the entry that holds it."""
    WARNS = "warns"
    """It starts with a warning, and uses the value as it is."""
    UNSURE = "unsure"
    """It complained, but perhaps only because it was given a copy."""
    RETIRED = "retired"
    """It no longer reads the key."""


class Complaint(NamedTuple):
    key: Key
    problem: str
    """Follows the key's name, as in "must be a whole number, not text". It quotes no value, which may be a secret."""
    effect: Effect
    readings: tuple[Any, ...] = ()
    """The one value that was plainly meant, if there is one, as 365 for "365"."""
    is_silent: bool = False
    """The agent is known to pass over this when it is asked, so its silence does not clear it."""
    line: int | None = None
    """For a file that has no keys."""

    @property
    def place(self) -> str:
        """For a sentence."""
        return key_name(self.key) if self.key else f"line {self.line}" if self.line else "it"

    @property
    def refuses_file(self) -> bool:
        return self.effect in (Effect.STOPS, Effect.DROPS_FILE)


class Effective(NamedTuple):
    """A config as its agent reads it: with the files that it includes, or laid over another."""

    document: Any
    own_key: Callable[[Key], Key | None] = lambda key: key
    """Where a key of `document` is in the file itself. None if another file has it."""
    complaints: tuple[Complaint, ...] = ()
    """What showed in putting it together."""


class Acceptance(NamedTuple):
    """How to tell whether an agent accepts one kind of config."""

    agent: str
    """Its title."""
    table: Path
    """The table of keys, or the module that has `judge`."""
    program: str = ""
    ask: str = ""
    """MODULE:FUNCTION, loaded only to ask. Given a sandbox and the effective document, it returns complaints."""
    effective: Callable[[Any], Effective] = Effective
    context: str = ""
    """Changes when another file that `effective` draws on does."""
    judge: Callable[[str], list[Complaint]] | None = None
    """Takes the table's place, for a file that has no keys."""
    holds: Callable[[Any], Mapping[str, int]] = lambda _: {}
    """What the agent misses if it drops the file, as in `{"deny rule": 4}`."""
    stops: str = "does not start"
    """Follows the agent's name."""
    least: str = "{}"
    """The smallest JSON with which the agent starts."""


class NoAnswerError(Exception):
    """The program said something else than an answer. The message continues "It could not be asked: ..."."""
