"""What has happened to the guarded files."""

import datetime
import itertools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model import Change, Kind
from healthd.recovery.actions import action_of, diff_of
from healthd.recovery.settling import settle_all
from healthd.store import JournalEntry, Version

if TYPE_CHECKING:
    from healthd.app.edits import Edit
    from healthd.app.selection import Selection

_MOST_OF_A_SET = 3


def timestamp(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat(timespec="milliseconds")


def history(session: Session, name: str | None = None, limit: int = 50, *, with_edits: bool = True) -> dict[str, Any]:
    """Newest first."""
    selection = _select(session, name)
    numbers = (number for page in selection.pages("journal", "id", "id") for (number,) in page)
    entries = filter(None, map(session.store.journal.get, itertools.islice(numbers, limit)))
    return _facts(session, selection, limit, [_describe_entry(entry) for entry in entries], with_edits)


def history_by_act(
    session: Session, name: str | None = None, limit: int = 50, *, with_edits: bool = True
) -> dict[str, Any]:
    """As `history`, but a large change set is one repair, with `changes` for its size and their folder as `path`."""
    selection, repairs, collapsed = _select(session, name), [], set()
    where, values = selection.where()
    of_set = f"""SELECT count(*), min(path), max(path), group_concat(DISTINCT state)
        FROM journal INDEXED BY journal_by_set WHERE change_set = ? AND {where}"""
    for number, change_set in itertools.chain.from_iterable(selection.pages("journal", "id, change_set", "id")):
        if change_set in collapsed or (entry := session.store.journal.get(number)) is None:
            continue
        repairs.append(_describe_entry(entry))
        for count, first, last, states in session.store.db.rows(of_set, change_set, *values) if change_set else ():
            if count > _MOST_OF_A_SET:
                collapsed.add(change_set)
                folder = os.path.commonpath([os.fsdecode(first), os.fsdecode(last)])
                repairs[-1].update(changes=count, path=folder, outcome=" and ".join(sorted(states.split(","))))
        if len(repairs) == limit:
            break
    return _facts(session, selection, limit, repairs, with_edits)


def _select(session: Session, name: str | None) -> "Selection":
    from healthd.app.selection import Selection

    settle_all(session.store)
    path = session.locate_all(name)[1] if name else None
    return Selection(session.store, [guard.scope.key for guard in session.guards], path)


def _facts(
    session: Session, selection: "Selection", limit: int, repairs: list[dict[str, Any]], with_edits: bool = True
) -> dict[str, Any]:
    from healthd.app.edits import edits

    path = selection.path
    versions = (one for one in (session.store.versions.of(path) if path else ()) if _can_come_back(session, one))
    return {
        "workspace": str(session.root),
        "path": path and str(path),
        "repairs": repairs,
        "versions": [_describe_version(version) for version in itertools.islice(versions, limit)],
        "edits": [_describe_edit(edit) for edit in edits(session, selection, limit)] if with_edits else [],
    }


def _can_come_back(session: Session, version: Version) -> bool:
    """Not if the store's size has left only its row."""
    return version.link is not None or session.store.versions.has(version.sha)


def _describe_edit(edit: "Edit") -> dict[str, Any]:
    return {
        "time": timestamp(edit.at),
        "path": os.path.commonpath(edit.paths),
        "paths": list(map(str, edit.paths)),
        "change": edit.change,
        "summary": edit.summary,
        "version": edit.version and str(edit.version),
    }


def _describe_entry(entry: JournalEntry) -> dict[str, Any]:
    return {
        **action_of(entry).model_dump(exclude={"diff", "seconds", "fingerprint"}),
        "outcome": str(entry.state),
        "reason": entry.reason,
        "time": timestamp(entry.at),
        "fault": entry.fault,
        "by": "daemon" if entry.by_daemon else "command",
        "undoes": entry.undoes and str(entry.undoes),
        "change_set": entry.change_set or None,
        "has_undo": entry.has_undo,
    }


def _describe_version(version: Version) -> dict[str, Any]:
    return {
        "id": str(version.id),
        "path": version.path,
        "time": timestamp(version.at),
        "size": version.size,
        "sha256": version.sha,
        "good": version.good,
    }


def journal_entries(session: Session, limit: int = -1) -> list[JournalEntry]:
    entries = [entry for guard in session.guards for entry in session.store.journal.in_scope(guard.scope.key, limit)]
    return sorted(entries, key=lambda entry: -entry.id)


def diff_of_entry(session: Session, number: int) -> str:
    """What a change did to its file, with secrets masked."""
    store = session.store
    entry = store.journal.get(number)
    if entry is None or all(guard.scope.key != entry.scope for guard in session.guards):
        raise HealthdError("no_such_change", f"There is no change {number} in {session.root}.")
    before, after = entry.before, entry.after
    old = store.backups.read(entry.backup or "", before.fingerprint) if before.kind == Kind.FILE else b""
    new = store.versions.read(after.fingerprint) if after.kind == Kind.FILE else b""
    if old is None or new is None:
        raise HealthdError("no_copy", f"The store no longer has both sides of change {number}.")
    return diff_of(
        Change(entry.path, Path(entry.target), before.as_state(old), after.as_state(new), mode_only=entry.mode_only)
    )
