"""Which sessions an agent's default retention is about to delete. Only their times are read."""

import functools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.documents import at
from healthd.layouts.load_limits import settings_in
from healthd.layouts.retention import Retention
from healthd.model import Finding, FindingWith
from healthd.model.codes.quiet_losses import SESSIONS_EXPIRING
from healthd.probes.files import is_folder, or_none, signature
from healthd.system import clock
from healthd.system.deadline import status_of
from healthd.workspace.intent import DAY
from healthd.workspace.scope import Memo, Scope

_NOTICE_DAYS = 7
_FRESH_SECONDS = 3600


class Expiring(NamedTuple):
    sessions: int
    overdue: int
    first: float
    """When the oldest falls due."""


_COUNTS = Memo[dict[Path, tuple[float, int | None, Expiring | None]]](dict)


def expiry_findings(scope: Scope) -> Iterator[Finding]:
    for retention in scope.inventory.declared(Retention):
        is_by_default = is_folder(retention.sessions.folder) and not _decides(retention, retention.settings)
        if is_by_default and (due := expiring(scope, retention)):
            yield _finding(scope, retention, due)


def expiring(scope: Scope, retention: Retention) -> Expiring | None:
    """What would go within a week if the user's own settings made no choice."""
    folder, counts = retention.sessions.folder, _COUNTS[scope]
    known, now = counts.get(folder), signature(folder)
    if known is None or known[1] != now or clock.now() - known[0] > _FRESH_SECONDS:
        known = counts[folder] = (clock.now(), now, _count(retention))
    return None if not known[2] or any(_decides(retention, path) for path in retention.system_settings()) else known[2]


def _count(retention: Retention) -> Expiring | None:
    @functools.cache
    def is_decided(folder: str) -> bool:
        path = retention.project_settings(Path(folder))
        return path is not None and _decides(retention, path)

    now, deadlines = time.time(), []
    for path in retention.sessions.find():
        status = or_none(status_of, path)
        deadline = status.st_mtime + retention.default_days * DAY if status and status.st_size else None
        if deadline is not None and deadline < now + _NOTICE_DAYS * DAY and not is_decided(os.path.dirname(path)):
            deadlines.append(deadline)
    return Expiring(len(deadlines), sum(one < now for one in deadlines), min(deadlines)) if deadlines else None


def _decides(retention: Retention, path: Path) -> bool:
    """So does a file that cannot be read, or a value that its agent refuses: nothing is deleted meanwhile."""
    document = settings_in(path, retention.format)
    value = at(document, *retention.keys)
    is_refused = value is not None and not isinstance(value, dict)
    return not isinstance(document, dict) or is_refused or retention.days_in(value) is not None


def _finding(scope: Scope, retention: Retention, due: Expiring) -> Finding:
    sessions, setting = f"{due.sessions:,} session{'s' * (due.sessions > 1)}", ".".join(retention.keys)
    if due.overdue:
        which = (
            "It is" if due.sessions == 1 else "All are" if due.overdue == due.sessions else f"{due.overdue:,} of them"
        )
        when = f"{which}{'' if due.overdue == due.sessions else ' is' if due.overdue == 1 else ' are'} due already"
    else:
        date = time.strftime("%Y-%m-%d", time.localtime(due.first))
        when = f"{'It' if due.sessions == 1 else 'The first'} is due on {date}"
    message = (
        f"{retention.agent} is about to delete {sessions}. {when}. Because {scope.show(retention.settings)} does not"
        f" set {setting}, it deletes those older than {retention.default_days} days {retention.when}."
    )
    advice = (
        f"To keep them, run `healthd recover --remedy keep-sessions`, or set {setting} yourself. {retention.remark}"
    )
    return FindingWith(SESSIONS_EXPIRING, message, retention.settings, advice=advice.strip(), evidence=retention)
