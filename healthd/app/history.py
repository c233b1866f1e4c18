"""What has happened to the guarded files."""

import datetime
from pathlib import Path
from typing import Any

from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model import Change, Kind
from healthd.probes.files import is_within
from healthd.recovery.actions import action_of, diff_of
from healthd.recovery.settling import settle_all
from healthd.store import JournalEntry, Version


def timestamp(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat(timespec="milliseconds")


def history(session: Session, name: str | None = None, limit: int = 50) -> dict[str, Any]:
    """Newest first."""
    store = session.store
    settle_all(store)
    path = session.locate(name)[1] if name else None
    if path and not path.is_dir():
        entries = store.journal.of(path)
    elif path:
        entries = [entry for entry in journal_entries(session) if is_within(entry.path, path)]
    else:
        entries = journal_entries(session, limit)
    return {
        "workspace": str(session.root),
        "path": path and str(path),
        "repairs": [_describe_entry(entry) for entry in entries[:limit]],
        "versions": [_describe_version(version) for version in store.versions.of(path)[:limit]] if path else [],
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
