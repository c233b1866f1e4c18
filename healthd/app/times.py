"""Times and durations, as people type them."""

import datetime
import re
import time

from healthd.errors import HealthdError

_DAY = 86400
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY}
_PART = r"(\d{1,8}(?:\.\d+)?) ?(?:(s|m|h|d|w)(?:ec(?:ond)?s?|in(?:ute)?s?|(?:ou)?rs?|ays?|eeks?)? ?|$)"


def seconds_in(duration: str) -> float | None:
    """A bare number is seconds."""
    text = duration.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in re.findall(_PART, text))


def moment_in(text: str) -> float:
    """The Unix time for ISO 8601, which is local unless it has an offset, or for an age. Raises HealthdError."""
    age = text.strip().lower().removesuffix(" ago")
    # A bare number could be any unit, or a date.
    seconds = {"yesterday": _DAY, "now": 0}.get(age, seconds_in(age) if age[-1:].isalpha() else None)
    if seconds is not None:
        return max(0.0, time.time() - seconds)
    try:
        return datetime.datetime.fromisoformat(text.strip().upper()).timestamp()
    except (ValueError, OverflowError):
        raise HealthdError(
            "usage", f"{text!r} is not a time such as 2026-03-01T14:30, or an age such as 90m, 2h, 3d or yesterday."
        ) from None
