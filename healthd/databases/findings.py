"""What to say of each database."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path

from healthd.databases.catalog import is_superseded
from healthd.databases.records import BAD_HEADER, EMPTY
from healthd.databases.tracking import GONE, Database, index_id, tracked
from healthd.model import Code, Finding, FindingWith, Intent, Kind, Severity
from healthd.model.codes import databases as codes
from healthd.probes.files import modified_ns
from healthd.store import Label, StoreError, Version
from healthd.workspace.scope import Scope

_NAMED_TABLES = 3


def database_findings(scope: Scope, interval: float = 0) -> Iterator[Finding]:
    databases = tracked(scope, interval)
    paths = [one.path for one in databases]
    let_go = {path for path, marks in scope.store.marks.in_scope(scope.key).items() if Label.ACCEPTED in marks}
    for database in databases:
        is_gone, is_let_go = database.signature == GONE, str(database.path) in let_go
        is_unwanted = is_gone and (is_let_go or (database.kind.is_numbered and is_superseded(database.path, paths)))
        if is_let_go != is_unwanted:
            _let_go(scope, database.path, is_unwanted)
        if not is_unwanted:
            yield from _of_database(scope, database)


def _let_go(scope: Scope, path: Path, is_unwanted: bool) -> None:
    """The mark tells the survey, and the restore of a folder, that the file is meant to be gone."""
    marks = scope.store.marks
    with contextlib.suppress(StoreError):
        marks.put(scope.key, path, Label.ACCEPTED, Kind.MISSING) if is_unwanted else marks.clear(path, Label.ACCEPTED)


def _of_database(scope: Scope, database: Database) -> Iterator[Finding]:
    path, kind, record = database.path, database.kind, database.record
    name = f"The database {scope.show(path)}"
    if database.signature == GONE:
        if scope.holds(database.real) and scope.store.versions.last_good(path):
            impact = f"{_title(database)} will start without the data that it held."
            yield from _trouble(scope, database, codes.DATABASE_MISSING, f"{name} is gone.", impact)
    elif not scope.may_copy(database.real):
        why = "is named like credentials" if scope.holds(database.real) else "lies outside the workspace"
        advice = "To have it guarded, name it under [[files]] in your own settings." * (not scope.holds(database.real))
        yield Finding(codes.DATABASE_NOT_COPIED, f"{name} {why}, so it is not guarded.", path, advice=advice)
    elif record.fault and not record.doubt:
        yield from _of_fault(scope, database, name)
    else:
        if record.doubt:
            yield Finding(codes.DATABASE_UNCHECKED, f"{name} could not be checked: {record.doubt}.", path)
        if record.full and not kind.is_disposable:
            message = f"{name} was replaced by a new one. The old one had {_contents(database)}."
            impact = f"{_title(database)} runs without the data of the old one."
            yield from _trouble(scope, database, codes.DATABASE_EMPTIED, message, impact)
        if record.misfiled:
            yield Finding(codes.DATABASE_MISFILED, f"{name} has {record.misfiled}.", path, advice=kind.misfiled.advice)
        if kind.holds_credentials and not database.is_copied(scope):
            message = f"{name} holds sign-ins, so it is checked but gets no snapshot."
            impact = "It cannot be restored, unless your own settings have `copy_credentials = true` under [databases]."
            yield Finding(codes.DATABASE_NOT_COPIED, message, path, impact=impact)
        elif record.left_out:
            yield Finding(codes.DATABASE_NOT_COPIED, f"{name} gets no new snapshot: {record.left_out}.", path)


def _of_fault(scope: Scope, database: Database, name: str) -> Iterator[Finding]:
    path, kind, record = database.path, database.kind, database.record
    was_sound = record.seen is not None or scope.store.versions.last_good(path) is not None
    # SQLite itself makes a new database as an empty file.
    if record.accepted == database.signature or (record.fault == EMPTY and (kind.is_disposable or not was_sound)):
        return
    message = f"{name} {record.fault}."
    if record.fault == BAD_HEADER and not was_sound and not kind.owner.program:
        message = f"{scope.show(path)} is encrypted or is not a SQLite database, so it is not guarded."
        yield Finding(codes.DATABASE_NOT_COPIED, message, path)
    elif kind.is_disposable:
        advice = f"Close {kind.owner.title}, and delete it with its -wal and -shm files."
        impact = f"It holds nothing that {kind.owner.title} needs to keep."
        yield Finding(codes.DATABASE_CORRUPT, message, path, Severity.INFO, advice=advice, impact=impact)
    else:
        impact = f"{_title(database)} may fail, or begin an empty one in its place."
        yield from _trouble(scope, database, codes.DATABASE_CORRUPT, message, impact)


def _trouble(scope: Scope, database: Database, code: Code, message: str, impact: str) -> Iterator[Finding]:
    path, owner = database.path, database.kind.owner.title
    snapshot, accept = scope.store.versions.last_good(path), f"`healthd accept {shlex.quote(str(path))}`"
    if snapshot:
        advice = f"Close {owner} before the restore. If you want it as it is, run {accept}."
    elif code is codes.DATABASE_EMPTIED:
        advice = f"healthd has no snapshot of it. Look for the old one beside it or in your backups, or run {accept}."
    else:
        advice = f"healthd has no snapshot of it. Close {owner}, and restore a backup or try `.recover` in `sqlite3`."
    intent = _intent(scope, database, code, snapshot) if snapshot else None
    if intent is not Intent.GIT:
        yield FindingWith(code, message, path, intent=intent, advice=advice, impact=impact, evidence=database)


def _intent(scope: Scope, database: Database, code: Code, snapshot: Version) -> Intent | None:
    path = database.path
    undone = scope.store.marks.of(path).get(Label.UNDONE)
    latest = scope.store.journal.of(path)[:1]
    if undone and latest and latest[0].undoes and modified_ns(path) / 1e9 <= undone.at:
        return Intent.UNDONE
    if code is codes.DATABASE_EMPTIED:
        return Intent.GIT if snapshot.git_oid and index_id(scope, path) not in (None, snapshot.git_oid) else None
    return scope.gits_intent(str(path), snapshot) if code is codes.DATABASE_MISSING else None


def _title(database: Database) -> str:
    title = database.kind.owner.title
    return title[0].upper() + title[1:]


def _contents(database: Database) -> str:
    assert database.record.full
    tables = sorted(database.record.full.tables.items(), key=lambda item: -item[1][0])
    named = [f"{table[0]:,} row{'s' * (table[0] != 1)} in {name}" for name, table in tables[:_NAMED_TABLES]]
    return ", ".join(named) + ", and more" * (len(tables) > _NAMED_TABLES)
