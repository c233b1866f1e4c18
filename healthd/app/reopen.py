"""The faults that a person accepted and that are still there, and the way to make one a finding again."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from healthd.app.accept import ACCEPT, ACCEPTED_FAULTS, is_let_go_by
from healthd.app.guard import Guard
from healthd.app.history import timestamp
from healthd.app.session import Session
from healthd.app.undo import undo
from healthd.databases.records import Census
from healthd.databases.tracking import GONE, Database, as_recorded, save, turn_at_databases
from healthd.errors import HealthdError
from healthd.model import Kind
from healthd.probes.files import exists, read_state
from healthd.store import JournalEntry, Label
from healthd.store.marks import PathMarks
from healthd.workspace.intent import DAY
from healthd.workspace.scope import Scope

Note = dict[str, Any]
_JOURNALLED = """SELECT id FROM journal
    WHERE scope = ? AND state = 'applied' AND json_extract(details, '$.remedy') = ? ORDER BY id"""


class _Accepted(NamedTuple):
    guard: Guard
    path: Path
    note: Note
    change: int | None = None
    """Its journal entry, if it has one."""


def accepted_faults(session: Session) -> list[dict[str, Any]]:
    """Newest first."""
    return [
        {"path": str(path), "code": note["code"], "fault": note["fault"], "time": timestamp(note["at"])}
        for _, path, note, _ in sorted(_accepted_in(session).values(), key=lambda one: -one.note["at"])
    ]


def reopen(session: Session, name: str) -> Path:
    """No file changes. Returns the path."""
    accepted = _accepted_in(session).get(Path(os.path.normpath(session.start / os.path.expanduser(name))))
    if accepted and accepted.change:
        undo(session, accepted.change)
        return accepted.path
    guard, path = (accepted.guard, accepted.path) if accepted else session.locate(name)
    scope, marks = guard.scope, session.store.marks
    # An earlier release left a mark, and no note.
    if not accepted and Label.ACCEPTED not in marks.of(path):
        raise HealthdError("not_accepted", f"{path} has no accepted fault to reopen.")
    note = accepted.note if accepted else {}
    if "database" in note:
        _reopen_database(scope, path, note["database"]["full"], note["at"])
    with session.store.db.transaction():
        # With the second mark, a deleted file would be let go again at once.
        for label in (Label.ACCEPTED, Label.SPARE):
            marks.clear(path, label)
        if "caveat" in note:
            marks.put(scope.key, path, Label.CAVEAT, note["caveat"])
        session.store.notes.clear(scope.key, ACCEPTED_FAULTS, os.path.relpath(path, scope.root))
    guard.examine(slow="database" in note)
    guard.publish()
    session.tell_daemon()
    return path


def _accepted_in(session: Session) -> dict[Path, _Accepted]:
    return {one.path: one for guard in session.guards for one in _accepted_by(guard)}


def _accepted_by(guard: Guard) -> Iterator[_Accepted]:
    scope, store = guard.scope, guard.scope.store
    marks = store.marks.in_scope(scope.key)
    for (number,) in store.db.rows(_JOURNALLED, scope.key, ACCEPT):
        if (entry := store.journal.get(number)) and _entry_holds(entry, marks):
            yield _Accepted(guard, entry.path, {"code": entry.code, "fault": entry.fault, "at": entry.at}, number)
    for name, note in store.notes.on(scope.key, ACCEPTED_FAULTS).items():
        path = Path(os.path.normpath(scope.root / name))
        if _note_holds(scope, path, note, marks.get(str(path), {})):
            yield _Accepted(guard, path, note)


def _entry_holds(entry: JournalEntry, marks: dict[str, PathMarks]) -> bool:
    if entry.after.kind == Kind.FILE:
        return read_state(entry.path).fingerprint == entry.after.fingerprint
    return any(is_let_go_by(entry, file, of_file) and not exists(file) for file, of_file in marks.items())


def _note_holds(scope: Scope, path: Path, note: Note, marks: PathMarks) -> bool:
    if "caveat" in note:
        # The warning would have lasted no longer.
        return bool(time.time() - note["at"] < DAY) and Label.CAVEAT not in marks
    if "database" in note and note["database"]["signature"] != GONE:
        database = _database_at(scope, path)
        return database is not None and database.signature == database.record.accepted
    mark = marks.get(Label.ACCEPTED)
    return mark is not None and mark.value == note["mark"] == read_state(path).fingerprint


def _database_at(scope: Scope, path: Path) -> Database | None:
    return next((one for one in as_recorded(scope) if one.path == path), None)


def _reopen_database(scope: Scope, path: Path, full: list[Any] | None, accepted_at: float) -> None:
    """`full` is what it held before it was replaced by a new one."""
    with turn_at_databases(scope):
        if database := _database_at(scope, path):
            save(scope, path, database.record._replace(accepted=0, full=Census(*full) if full else None))
        if full:
            # Else a restore would bring back the new one.
            scope.store.versions.demote_since(path, accepted_at)
