"""A backup that has silently stopped is found out too late."""

from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.model import Finding
from healthd.model.codes.backup import FAILED, OVERDUE
from healthd.workspace.scope import Scope


@Check("backup", "workspace", applies=lambda scope: scope.is_home and bool(scope.settings.backup.folder))
def check_backup(scope: Scope) -> Iterator[Finding]:
    """The scheduled export of the history is being written."""
    from healthd.archive import schedule
    from healthd.system import clock

    settings = scope.settings.backup
    last = schedule.last_run(scope.store, settings)
    if last.problem:
        yield Finding(FAILED, f"The scheduled backup to {last.folder} failed. {last.problem}", Path(last.folder))
    elif schedule.is_due(settings, last.at, clock.wall()) and scope.store.status_files.daemon() is None:
        yield Finding(OVERDUE, f"A backup to {last.folder} is due, but no daemon is running.", Path(last.folder))
