"""What a journalled change did to its file."""

from pathlib import Path

from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model.change import Change
from healthd.model.file_state import Kind
from healthd.recovery.actions import diff_of


def diff_of_entry(session: Session, number: int) -> str:
    """With secrets masked."""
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
