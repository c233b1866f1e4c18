"""Make the journal say what really became of a change, also after a crash in the middle of one."""

import contextlib
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from healthd.errors import describe
from healthd.model import FileState, Kind
from healthd.model.codes.moves import MOVED
from healthd.probes.files import ANY_SIZE, or_none, read_state
from healthd.recovery import renames
from healthd.recovery.swap import Overtaken, temporary_folder, temporary_for
from healthd.store import JournalEntry, Label, State, Store, StoreError
from healthd.system.locks import lock_for, lock_on_batches, locked


def settle_all(store: Store) -> None:
    with contextlib.suppress(StoreError, OSError):
        pending = store.journal.pending()
        if any(entry.is_batched for entry in pending):
            _settle_batches(store)
        for target in {Path(entry.target) for entry in pending if not entry.is_batched}:
            with locked(lock_for(store.home, target)):
                settle_target(store, target)


def settle_target(store: Store, target: Path) -> None:
    """The caller holds the target's lock, so a pending entry's process is dead."""
    for entry in store.journal.pending():
        if entry.target == str(target):
            _settle_batches(store) if entry.is_batched else settle(store, entry, None)


def _settle_batches(store: Store) -> None:
    with locked(lock_on_batches(store.home)):
        settle_each(store, [(entry, None) for entry in store.journal.pending() if entry.is_batched])


def settle_each(store: Store, entries: Sequence[tuple[JournalEntry, Exception | None]]) -> None:
    with store.db.transaction():
        for entry, error in entries:
            settle(store, entry, error)
    remove_empty(sorted({folder for entry, _ in entries if entry.state is State.FAILED for folder in entry.created}))


def settle(store: Store, entry: JournalEntry, error: Exception | None) -> bool:
    """Returns whether the change was made after all."""
    if not isinstance(error, Overtaken) and _was_made(entry):
        conclude(store, entry)
        return True
    _clear_away(store, entry)
    remove_empty(entry.created)
    entry.state, entry.reason = (
        State.FAILED,
        describe(error) if error else "healthd was stopped before it was made",
    )
    # A backup stays where a crash leaves it unknown whether the change was made and then overwritten.
    unused, entry.backup = (entry.backup, None) if error else (None, entry.backup)
    with store.db.transaction():
        store.journal.save(entry)
        if isinstance(error, Overtaken):
            store.journal.drop(entry)
            store.versions.release(entry.after.fingerprint)
        elif earlier := store.journal.repeated_failure(entry.path):
            store.journal.drop(earlier)
            store.versions.release(earlier.after.fingerprint)
    if unused:
        store.backups.find(unused).unlink(missing_ok=True)
    return False


def conclude(store: Store, entry: JournalEntry) -> None:
    _clear_away(store, entry)
    entry.state = State.APPLIED
    undone = store.journal.get(entry.undoes) if entry.undoes else None
    if undone:
        remove_empty(undone.created)
    with store.db.transaction():
        store.journal.save(entry)
        if entry.source:
            renames.move_history(store, entry)
        elif not entry.mode_only:
            store.marks.clear(entry.path, Label.CAVEAT)
        # It was merged into the file of its name in the project's new place.
        if entry.code == MOVED.name and entry.after.kind == Kind.MISSING:
            store.marks.put(entry.scope, entry.path, Label.ACCEPTED, Kind.MISSING)
        if entry.caveat:
            store.marks.put(entry.scope, entry.path, Label.CAVEAT, entry.caveat)
        if undone:
            _note_undo(store, entry, undone)


def conclude_all(store: Store, entries: Sequence[JournalEntry]) -> None:
    """A file that was only created left nothing behind, and took nothing back."""
    plain = [one for one in entries if one.before.kind == Kind.MISSING and not (one.undoes or one.caveat)]
    with store.db.transaction():
        store.journal.set_state(plain, State.APPLIED)
        for entry in plain:
            entry.state = State.APPLIED
        for entry in entries:
            if entry.state is State.PENDING:
                conclude(store, entry)


def _note_undo(store: Store, entry: JournalEntry, undone: JournalEntry) -> None:
    # Leaving safe mode puts an edit back, but says nothing against mending it.
    if not undone.set_aside_for or entry.remedy == "undo":
        fingerprint = entry.after.fingerprint if entry.after.kind != Kind.LINK else read_state(entry.path).fingerprint
        store.marks.put(entry.scope, entry.path, Label.UNDONE, fingerprint)
    undone.state, undone.set_aside_for = State.UNDONE, ""
    store.journal.save(undone)
    if undone.undoes and (redone := store.journal.get(undone.undoes)):
        redone.state = State.APPLIED
        store.journal.save(redone)


def _was_made(entry: JournalEntry) -> bool:
    target = Path(entry.target)
    if entry.source:
        return renames.was_made(entry)
    if entry.mode_only:
        status = or_none(os.lstat, target)
        wanted = entry.after.mode, entry.after.owner
        return status is not None and (stat.S_IMODE(status.st_mode), [status.st_uid, status.st_gid]) == wanted
    return read_state(target, follow=False, limit=ANY_SIZE).fingerprint == entry.after.fingerprint


def _clear_away(store: Store, entry: JournalEntry) -> None:
    """Remove the temporary file. Bytes in it that are not ours, nor backed up yet, are backed up first."""
    temporary = temporary_for(entry)
    if entry.is_batched and entry.created:
        shutil.rmtree(temporary_folder(entry.created[0], entry.nonce), ignore_errors=True)
    for path in (temporary, temporary.with_name(temporary.name + ".old")):
        left = read_state(path, follow=False, limit=ANY_SIZE)
        with contextlib.suppress(OSError):
            if left.kind is Kind.FILE and not _is_accounted_for(store, entry, left):
                rescued = store.backups.name_for(entry.path)
                store.backups.keep(rescued, left.data)
                entry.caveat = f"another program wrote to it at that instant; those bytes are in {rescued}"
            if left.kind in (Kind.FILE, Kind.LINK):
                path.unlink()


def _is_accounted_for(store: Store, entry: JournalEntry, left: FileState) -> bool:
    if left.fingerprint in (entry.before.fingerprint, entry.after.fingerprint):
        return True
    return (store.versions.read(entry.after.fingerprint) or b"").startswith(left.data)


def remove_empty(folders: list[str]) -> None:
    """Each folder is listed after its parent."""
    for folder in reversed(folders):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
