"""What a layout declares of an agent that deletes old sessions unless it is told otherwise."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.layouts.runtime_files import Files


class Retention(NamedTuple):
    """Nothing is guarded or watched for this."""

    agent: str
    sessions: Files
    default_days: int
    settings: Path
    """The user's own."""
    format: Format
    keys: tuple[str, ...]
    """They lead to the setting."""
    days_in: Callable[[Any], float | None]
    """For how long a value of the setting keeps sessions. None if it makes no choice."""
    longer: tuple[tuple[str, ...], Any]
    """The keys and the value that keep sessions for ten years."""
    system_settings: Callable[[], Iterable[Path]]
    project_settings: Callable[[Path], Path | None] = lambda _: None
    """For a folder of sessions, the project's file that decides about them, where one does."""
    when: str = "when it starts"
    remark: str = ""
