"""When the next scheduled archive is due, and what came of the last. The daemon imports this, so it stays light."""

from pathlib import Path
from typing import NamedTuple

from healthd.settings.tables import BackupSettings
from healthd.store import Store

_STATUS = "backup"


class LastRun(NamedTuple):
    folder: str = ""
    at: float = 0
    """When an archive was last written there."""
    problem: str = ""
    """Why the latest try failed, if it did."""


def folder_in(settings: BackupSettings) -> Path:
    return Path(settings.folder).expanduser()


def last_run(store: Store, settings: BackupSettings) -> LastRun:
    facts, folder = store.status_files.read(_STATUS), str(folder_in(settings))
    return (
        LastRun(folder, facts.get("at", 0), facts.get("problem", ""))
        if facts.get("folder") == folder
        else LastRun(folder)
    )


def note_run(store: Store, run: LastRun) -> None:
    store.status_files.post(_STATUS, run._asdict())


def is_due(settings: BackupSettings, last: float, now: float) -> bool:
    """Also if the clock has been set back by as much."""
    return abs(now - last) >= settings.every_hours * 3600
