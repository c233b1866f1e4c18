"""Bring the record of each database up to date. Only one that has changed, or is due a snapshot, is opened."""

import contextlib
import functools
import os
import stat
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from healthd.databases.catalog import TOPIC, databases_of
from healthd.databases.records import Job, Record, inspect_in_child
from healthd.errors import describe
from healthd.layouts.databases import Databases
from healthd.model import Kind, sha_of
from healthd.probes.files import modified_ns, or_none, signature_from
from healthd.probes.git import GitError
from healthd.store import Label, State, StoreError
from healthd.system import clock
from healthd.system.deadline import status_of
from healthd.system.locks import locked
from healthd.workspace.scope import Memo, Scope

GONE = -1
_CHILD_SECONDS = 60
_SHARE_OF_TIME, _MOST_RUNS_SKIPPED = 0.01, 5
_RESTS_UNTIL = Memo[float](float)


class Database(NamedTuple):
    path: Path
    kind: Databases
    real: str
    signature: int
    """GONE if it is, and 0 if it cannot be looked at."""
    record: Record

    def is_copied(self, scope: Scope) -> bool:
        kind = self.kind
        return not kind.is_disposable and (not kind.holds_credentials or scope.settings.databases.copy_credentials)


def tracked(scope: Scope, interval: float = 0) -> list[Database]:
    """`interval` is the time between the check's scheduled runs."""
    databases = as_recorded(scope)
    if not any(_needs_a_look(scope, one) for one in databases):
        return databases
    with turn_at_databases(scope):
        # Another process may have done it meanwhile.
        databases = as_recorded(scope)
        began = clock.now()
        records = _inspected(scope, [one for one in databases if _needs_a_look(scope, one)])
        _RESTS_UNTIL[scope] = began + min((clock.now() - began) / _SHARE_OF_TIME, _MOST_RUNS_SKIPPED * interval)
        with contextlib.suppress(StoreError), scope.store.db.transaction():
            for path, record in records.items():
                save(scope, path, record)
    return [one._replace(record=records.get(one.path, one.record)) for one in databases]


def as_recorded(scope: Scope) -> list[Database]:
    notes = scope.store.notes.on(scope.key, TOPIC)
    return [looked_up(scope, path, kind, Record.of_note(notes.get(str(path)))) for path, kind in databases_of(scope)]


def looked_up(scope: Scope, path: Path, kind: Databases, record: Record) -> Database:
    try:
        status = status_of(path)
    except (FileNotFoundError, NotADirectoryError):
        return Database(path, kind, os.path.realpath(path), GONE, record)
    except OSError as error:
        why = "it does not answer in time" if isinstance(error, TimeoutError) else str(error.strerror).lower()
        return Database(path, kind, str(path), 0, record._replace(doubt=why))
    real, settings = os.path.realpath(path), scope.settings
    if not stat.S_ISREG(status.st_mode):
        return Database(path, kind, real, 0, record._replace(doubt="it is not a plain file"))
    # Not the logs' change times: under root, SQLite gives a log its owner again whenever it opens one.
    logs = filter(None, (or_none(status_of, real + suffix) for suffix in ("-wal", "-journal")))
    stamps = [(one.st_ino, one.st_size, one.st_mtime_ns) for one in logs if one.st_size]
    limits = hash((settings.databases.max_mib, settings.databases.copy_credentials, settings.history.max_mib))
    if record.limits != limits:
        record = record._replace(limits=limits, signature=0, copied=0, copied_at=0, left_out="")
    return Database(path, kind, real, hash((signature_from(status), *stamps)), record)


def save(scope: Scope, path: Path, record: Record) -> None:
    scope.store.notes.put(scope.key, TOPIC, str(path), record._asdict())


def turn_at_databases(scope: Scope) -> AbstractContextManager[None]:
    """While it is held, no other healthd has a database open, or changes a record."""
    return locked(scope.store.home / "locks" / "databases", _CHILD_SECONDS)


def index_id(scope: Scope, path: Path) -> str | None:
    with contextlib.suppress(GitError):
        if entry := scope.index_entry(path):
            return entry.oid
    return None


def _needs_a_look(scope: Scope, database: Database) -> bool:
    record = database.record
    if database.signature in (GONE, 0) or not scope.may_copy(database.real):
        return False
    if database.signature != record.signature:
        return not _may_wait(scope, database)
    is_sound = not record.fault and not record.doubt
    return is_sound and database.is_copied(scope) and record.copied != database.signature and _is_due(scope, record)


def _may_wait(scope: Scope, database: Database) -> bool:
    """The daemon is asked again at each change to a guarded file. It spends a bounded share of its time on this."""
    record = database.record
    is_calm = bool(record.seen and record.signature) and not record.fault and not record.full
    return is_calm and scope.store.status_files.is_daemons and clock.now() < _RESTS_UNTIL[scope]


def _is_due(scope: Scope, record: Record) -> bool:
    return abs(clock.wall() - record.copied_at) >= scope.settings.databases.snapshot_minutes * 60


def _inspected(scope: Scope, databases: list[Database]) -> dict[Path, Record]:
    from healthd.system.child import call_in_child

    records, jobs = {}, []
    for one in databases:
        if _was_interrupted(scope, one):
            fault = "lacks its log, since a restore or an undo of it was interrupted"
            records[one.path] = one.record._replace(signature=one.signature, fault=fault, doubt="")
        else:
            jobs.append(_job(scope, one))
    try:
        results = call_in_child(functools.partial(inspect_in_child, jobs), _CHILD_SECONDS) if jobs else []
    except OSError as error:
        why = "it does not answer in time" if isinstance(error, TimeoutError) else f"its check {describe(error)}"
        results = [job.record._replace(signature=0, doubt=why) for job in jobs]
    return records | {Path(job.path): record for job, record in zip(jobs, results, strict=True)}


def _job(scope: Scope, database: Database) -> Job:
    store, settings, kind, record = scope.store, scope.settings, database.kind, database.record
    versions = store.versions.of(database.path)
    baseline = next((one.sha for one in versions if one.good), "")
    change = next((one for one in store.journal.of(database.path) if one.state is State.APPLIED), None)
    is_due = _is_due(scope, record) or not (versions or record.left_out)
    is_news = change is not None and (change.id != record.change or record.seen is None)
    if change and is_news and any(one.sha == change.after.fingerprint for one in versions):
        # It was restored, so it is another file on purpose.
        record = record._replace(seen=None, full=None, change=change.id, copied_at=0)
        baseline, is_due = change.after.fingerprint, True
    return Job(
        str(database.path),
        database.real,
        database.signature,
        record,
        birth=kind.owner.birth,
        secrets=kind.secrets,
        keeps_secrets=settings.databases.copy_credentials,
        may_spill=not kind.holds_credentials or settings.databases.copy_credentials,
        is_copied=database.is_copied(scope),
        is_due=is_due,
        most_bytes=settings.databases.max_mib * 2**20,
        room=settings.history.max_mib * 2**20 / 2,
        baseline=baseline,
        store=str(store.home),
        scope=str(scope.key),
        git_oid=index_id(scope, database.path),
        now=clock.wall(),
        misfiled=kind.misfiled.query,
    )


def _was_interrupted(scope: Scope, database: Database) -> bool:
    """A restore took its log away, and left the file that it belongs to. That may look sound, and be far behind."""
    journal = scope.store.journal
    for log in (Path(database.real + suffix) for suffix in ("-wal", "-journal")):
        removal = next((one for one in journal.of(log) if one.state in (State.APPLIED, State.PENDING)), None)
        if removal is None or removal.undoes or removal.after.kind != Kind.MISSING or os.path.lexists(log):
            continue
        later = [one for one in journal.of(database.path) if one.id > removal.id and one.state is not State.FAILED]
        if later and removal.remedy == "undo":
            continue
        # Once its program has written to it, the log no longer fits.
        written_at = modified_ns(database.path) / 1e9
        undone = scope.store.marks.of(database.path).get(Label.UNDONE) if later and later[0].undoes else None
        is_old_file = (
            written_at <= undone.at
            if undone
            else all(one.state is State.PENDING for one in later) and written_at <= removal.at
        )
        if is_old_file and removal.before.fingerprint != sha_of(b""):
            return True
    return False
