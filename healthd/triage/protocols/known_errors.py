"""An error as another protocol's file records it, in one shape for all, and the forms of time in those files."""

import datetime
from dataclasses import dataclass


@dataclass(frozen=True)
class KnownError:
    error: str
    resolution: str
    status: str
    """`resolved`, `workaround`, `suggested` or `unresolved`."""
    at: float | None = None
    signature: str = ""
    """healthd's own, in an entry that it wrote."""
    keywords: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()
    """Other fields in which its writer may have quoted the error."""


def parse_time(value: object) -> float | None:
    """Unix seconds or milliseconds, or an ISO date or time, which is UTC unless it names a zone."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return None if not 0 < value < 1e14 else value / 1000 if value > 1e11 else float(value)
    try:
        parsed = datetime.datetime.fromisoformat(str(value).strip())
        return parse_time(parsed.replace(tzinfo=parsed.tzinfo or datetime.UTC).timestamp())
    except (ValueError, OverflowError):
        return None


def iso(at: float) -> str:
    return datetime.datetime.fromtimestamp(at, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
