"""What an agent has against a config that parses."""

from enum import StrEnum
from typing import Any, NamedTuple

Key = tuple[str | int, ...]
"""The keys and list indexes that lead to a value. Empty for the whole file."""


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
