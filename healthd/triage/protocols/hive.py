"""Hive's `tasks` table, through SQL alone."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from healthd.errors import HealthdError, describe
from healthd.layouts import protocols
from healthd.model import Proposal, Result
from healthd.recovery.policy import TRIAGE
from healthd.recovery.writing import run_proposal
from healthd.remedies.records import TRIAGE_RECORD
from healthd.system import places
from healthd.triage.protocols.editing import parse_time
from healthd.workspace.scope import Scope

STALE_MINUTES = 15
_BUSY_SECONDS = 5
_PLACES = ("data/progress.db", "tracker/tracker.db", "data/tracker.db")
_COLUMNS = {
    *("id", "status", "updated_at", "retry_count", "max_retries", "last_error"),
    *("worker_id", "claim_token", "claimed_at", "started_at", "completed_at"),
}


def find_database(colony: str | None) -> Path:
    colonies = protocols.colonies_folder(Path(places.user_home()))
    folders = [colonies / colony] if colony else sorted(colonies.glob("*"))
    found: list[Path] = []
    for folder in folders:
        found += [folder / one for one in _PLACES if (folder / one).is_file()][:1]
    if len(found) > 1:
        names = ", ".join(path.parents[1].name for path in found)
        raise HealthdError("usage", f"There are several colonies ({names}). Choose one with --colony.")
    if not found:
        raise HealthdError("no_such_colony", f"There is no Hive database in {colonies / (colony or '')}.")
    return found[0]


def mark_failed(scope: Scope, path: Path, task: str, reason: str, worker: str | None) -> dict[str, Any]:
    with _tasks(path) as db:
        row = db.execute("SELECT * FROM tasks WHERE id = ?", (task,)).fetchone()
        if row is None:
            raise HealthdError("no_such_task", f"{path} has no task {task}.")
        if row["status"] == "done":
            raise HealthdError("task_done", f"Task {task} is done, so it was left as it is.")
        if worker is not None and row["worker_id"] != worker:
            raise HealthdError("not_claimed", f"Task {task} is not claimed by {worker}, so it was left as it is.")
        update = "UPDATE tasks SET status = 'failed', last_error = ?, completed_at = ?, updated_at = ? WHERE id = ?"
        db.execute(update, (reason, _now(), _now(), task))
        backup = _commit(scope, db, path, [row], f"Mark the task {task} as failed")
    return {"database": str(path), "failed": [task], "reclaimed": [], "backup": backup}


def reclaim(scope: Scope, path: Path, minutes: float) -> dict[str, Any]:
    """As Hive does at its start: a stale claim goes back to `pending`, or fails if it has had all its retries."""
    with _tasks(path) as db:
        claims = db.execute("SELECT * FROM tasks WHERE status IN ('claimed', 'in_progress') AND claimed_at IS NOT NULL")
        # Two formats share the column, so it cannot be compared as text.
        limit = time.time() - minutes * 60
        stale = [row for row in claims.fetchall() if (parse_time(row["claimed_at"]) or limit) < limit]
        spent = [row["id"] for row in stale if (row["retry_count"] or 0) >= (row["max_retries"] or 0)]
        again = [row["id"] for row in stale if (row["retry_count"] or 0) < (row["max_retries"] or 0)]
        db.executemany(
            "UPDATE tasks SET status = 'failed', completed_at = ?, updated_at = ?,"
            " last_error = coalesce(last_error, 'Its claim went stale, and no retries are left.') WHERE id = ?",
            [(_now(), _now(), task) for task in spent],
        )
        db.executemany(
            "UPDATE tasks SET status = 'pending', retry_count = retry_count + 1, updated_at = ?,"
            " worker_id = NULL, claim_token = NULL, claimed_at = NULL, started_at = NULL WHERE id = ?",
            [(_now(), task) for task in again],
        )
        backup = _commit(scope, db, path, stale, "Release stale claims") if stale else None
    return {"database": str(path), "failed": spent, "reclaimed": again, "backup": backup}


@contextlib.contextmanager
def _tasks(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which changes nothing unless `_commit` ends it."""
    try:
        address = f"{path.absolute().as_uri()}?mode=rw"
        with contextlib.closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN IMMEDIATE")
            if missing := _COLUMNS - {row["name"] for row in db.execute("PRAGMA table_info(tasks)")}:
                what = "no `tasks` table" if missing == _COLUMNS else f"no {', '.join(sorted(missing))} in `tasks`"
                raise HealthdError("not_a_task_queue", f"{path} has {what}, so it is not Hive's task queue.")
            yield db
    except sqlite3.Error as error:
        raise HealthdError("write_failed", f"Cannot use {path}: {error}. Nothing was changed.") from None


def _commit(scope: Scope, db: sqlite3.Connection, path: Path, rows: list[sqlite3.Row], what: str) -> str:
    """Returns the backup of the rows as they were."""
    backup = scope.store.backups.name_for(path.with_name(f"{path.stem}-tasks.json"))

    def commit() -> Result:
        try:
            data = json.dumps([dict(row) for row in rows], indent=2, default=bytes.hex).encode()
            scope.store.backups.keep(backup, data)
        except OSError as error:
            raise HealthdError("no_backup", f"Nothing was changed, for want of a backup: {describe(error)}.") from None
        db.execute("COMMIT")
        return Result(f"{what} in {path}. The rows as they were are in {backup}.")

    run_proposal(scope, Proposal(TRIAGE_RECORD, f"{what} in {path}.", run=commit, alters=path), TRIAGE)
    return str(backup)


def _now() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime())
