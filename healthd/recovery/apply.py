"""Make one change: lock, look again, back up, journal the intent, write, journal the result.

Only `writing` calls this, once the policy has agreed.
"""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from fallbacks.stand_ins import is_stand_in
from healthd.errors import HealthdError, describe
from healthd.layouts.runtime_files import Transcripts
from healthd.model import MAX_FILE_BYTES, Change, Kind, Resource
from healthd.model.wording import dated
from healthd.probes.files import is_within, read_state
from healthd.probes.names import is_database
from healthd.recovery import renames, settling
from healthd.recovery.swap import Overtaken, missing_folders, perform, temporary_for
from healthd.store import JournalEntry, Side, StoreError
from healthd.system.locks import lock_for, locked
from healthd.workspace.agent_locks import LockHeld, agents_lock
from healthd.workspace.excludes import exclude_ahead
from healthd.workspace.scope import Scope


def entry_for(scope: Scope, change: Change, remedy: str, summary: str) -> JournalEntry:
    sides = Side.of(change.before), Side.of(change.after)
    entry = JournalEntry(scope.key, change.path, str(change.target), remedy, dated(summary), *sides)
    entry.mode_only, entry.source = change.mode_only, str(change.source or "")
    return entry


def apply(scope: Scope, change: Change, entry: JournalEntry, still_wanted: Callable[[], bool] = lambda: True) -> None:
    """Raises Overtaken if the change no longer fits, and HealthdError if it failed. Either way nothing changed."""
    store = scope.store
    # Not under the target's lock, which the exclude file may share.
    if is_stand_in(change.after.data):
        exclude_ahead(scope, change.path)
    try:
        with locked(lock_for(store.home, change.target)):
            settling.settle_target(store, change.target)
            if not still_wanted():
                raise Overtaken(f"{change.path} no longer needs it.")
            look_again(scope, change)
            _write_ahead(scope, change, entry)
            try:
                swap_under_lock(scope, change, temporary_for(entry))
            except (OSError, HealthdError) as error:
                if not settling.settle(store, entry, error):
                    raise
            else:
                # The file has changed. If the store cannot take that now, the next holder of the lock tells it.
                with contextlib.suppress(StoreError):
                    settling.conclude(store, entry)
    except OSError as error:
        raise HealthdError("write_failed", f"{describe(error)}.") from None


def swap_under_lock(scope: Scope, change: Change, temporary: Path) -> None:
    """Under the agent's own lock, where it has one. Its writers wait for that, so all else is done before."""
    if (resource := locked_by_its_agent(scope, change)) is None:
        perform(change, temporary)
        return

    @contextlib.contextmanager
    def held() -> Iterator[None]:
        with agents_lock(scope, resource, change.target):
            look_again(scope, change)
            yield

    try:
        perform(change, temporary, held)
    except LockHeld as lock:
        raise Overtaken(f"Another program holds {lock}.", "in_use") from None


def locked_by_its_agent(scope: Scope, change: Change) -> Resource | None:
    resource = scope.inventory.resources.get(str(change.path)) if scope.is_home and not change.mode_only else None
    return resource if resource and resource.traits.lock and change.path.parent.is_dir() else None


def look_again(scope: Scope, change: Change, real: Callable[[str], str] = os.path.realpath) -> None:
    target, folder = change.target, os.path.dirname(change.target)
    if not scope.holds(target) or real(folder) != folder:
        raise HealthdError("outside_workspace", f"{change.path} leads outside the workspace, to {target}.")
    if change.source:
        is_same = renames.is_possible(change.source, target)
    elif change.mode_only:
        status = os.lstat(target)
        is_same = not stat.S_ISLNK(status.st_mode) and stat.S_IMODE(status.st_mode) == change.before.mode
    elif change.before.kind in (Kind.OTHER, Kind.UNREAD):
        raise HealthdError("no_backup", f"{change.path} cannot be backed up: {change.before.problem}.")
    else:
        limit = max(MAX_FILE_BYTES, len(change.before.data))
        is_same = read_state(target, follow=False, limit=limit).fingerprint == change.before.fingerprint
    if not is_same:
        raise Overtaken(f"{change.path} has changed since it was diagnosed.")


def _write_ahead(scope: Scope, change: Change, entry: JournalEntry) -> None:
    store = scope.store
    entry.created, entry.nonce = missing_folders(change.target), os.urandom(8).hex()
    backup = change.backup or store.backups.name_for(change.path)
    try:
        if change.before.kind is Kind.FILE:
            store.backups.keep(backup, change.before.data)
            entry.backup = str(backup)
        with store.db.transaction():
            if is_worth_a_copy(scope, change):
                store.versions.keep_bytes(change.after)
            store.journal.save(entry)
    except (OSError, StoreError) as error:
        if entry.backup:
            backup.unlink(missing_ok=True)
        raise StoreError(f"Nothing was changed, because it could not be backed up: {describe(error)}") from None


def is_worth_a_copy(scope: Scope, change: Change) -> bool:
    """A transcript or a database gets its backup, but stays out of the history."""
    if change.after.kind is not Kind.FILE or len(change.after.data) > MAX_FILE_BYTES or is_database(change.path.name):
        return False
    is_guarded = str(change.path) in scope.inventory.resources
    return is_guarded or not any(is_within(change.path, one.folder) for one in scope.inventory.declared(Transcripts))
