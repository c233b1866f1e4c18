"""An agent's own lock on its config: is it held, take it for an instant, and know our own after a crash."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from fallbacks.durable import rename_if_absent
from healthd.documents import json_in, table_at
from healthd.model import Lock, Resource
from healthd.probes.files import or_none, read_state
from healthd.probes.processes import Life, owner_of
from healthd.store import StoreError
from healthd.system.platform import PLATFORM
from healthd.system.waiting import wait_until
from healthd.workspace.scope import Scope

TOPIC = "agent lock"
# A live holder of a folder lock touches it every few seconds.
_ABANDONED_AFTER_SECONDS = 30
_WAIT_SECONDS = 1.0


class LockHeld(Exception):
    """Its message is the lock's path."""


def lock_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def is_held(resource: Resource) -> bool:
    return resource.traits.lock is not None and _is_live(lock_of(resource.path)) is True


def _is_live(lock: Path) -> bool | None:
    """None if there is no lock."""
    status = or_none(os.lstat, lock)
    if status is None:
        return None
    record = table_at(json_in(read_state(lock, limit=2**16).data))
    if (life := owner_of(record, status.st_mtime).life) is not Life.UNSURE:
        return life is Life.ALIVE
    return time.time() - status.st_mtime < _ABANDONED_AFTER_SECONDS


@contextlib.contextmanager
def agents_lock(scope: Scope, resource: Resource, target: Path) -> Iterator[None]:
    """Raises LockHeld. An abandoned lock is neither waited for nor removed: that is for a person to allow.

    The caller holds healthd's own lock on `target`. The agent's is made under another name and noted before it
    is moved into place, so that after a crash it can be told from any other.
    """
    lock = lock_of(resource.path)
    clear_own_lock(scope, lock)
    draft = _draft_of(lock)
    try:
        _make(draft, resource.traits.lock)
        scope.store.notes.put(scope.key, TOPIC, str(lock), {"target": str(target), "identity": _identity(draft)})
        if not wait_until(lambda: _try_to_take(draft, lock), _WAIT_SECONDS, every=0.002):
            raise LockHeld(str(lock))
        yield
    finally:
        # If this fails, the note stays, and the check for a lock left behind finds it.
        with contextlib.suppress(OSError, StoreError):
            clear_own_lock(scope, lock)


def is_ours(lock: Path, note: Mapping[str, object] | None) -> bool:
    return note is not None and _identity(lock) == note["identity"]


def clear_own_lock(scope: Scope, lock: Path) -> None:
    """The caller holds healthd's own lock on the note's target."""
    note = scope.store.notes.get(scope.key, TOPIC, str(lock))
    if is_ours(lock, note):
        _remove(lock)
    _remove(_draft_of(lock))
    if note:
        scope.store.notes.clear(scope.key, TOPIC, str(lock))


def _try_to_take(draft: Path, lock: Path) -> bool:
    """False while the agent holds it."""
    try:
        _rename(draft, lock)
    except FileExistsError:
        return _is_live(lock) is False
    return True


def _rename(draft: Path, lock: Path) -> None:
    try:
        rename_if_absent(draft, lock)
    except PermissionError:
        if not draft.is_dir():
            raise
        # Where a rename cannot refuse to replace, the agent's own way is the only safe one.
        os.mkdir(lock)
        os.replace(draft, lock)


def _make(draft: Path, kind: Lock | None) -> None:
    if kind is Lock.FOLDER:
        os.mkdir(draft)
        return
    record: dict[str, object] = {"pid": os.getpid(), "createdAt": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
    if (started := PLATFORM.start_ticks(os.getpid())) is not None:
        record["starttime"] = started
    with open(draft, "x") as file:
        json.dump(record, file)


def _draft_of(lock: Path) -> Path:
    return lock.with_name(f".healthd-{lock.name}.tmp")


def _identity(path: Path) -> list[int] | None:
    """A freed inode is soon used again, but not with the same time."""
    status = or_none(os.lstat, path)
    return [status.st_ino, status.st_mtime_ns] if status else None


def _remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        (os.rmdir if path.is_dir() and not path.is_symlink() else os.unlink)(path)
