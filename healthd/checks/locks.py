"""Agents' locks that have outlived their owners."""

import contextlib
import os
import re
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.documents import json_in, time_in
from healthd.layouts.runtime_files import Lock, Locks
from healthd.model import Finding, FindingWith, Intent, Kind
from healthd.model.codes.agents import LOCK_DOUBTFUL, LOCK_STALE
from healthd.probes.files import read_state
from healthd.probes.processes import Life, owner_of
from healthd.store import Label
from healthd.system.platform import PLATFORM
from healthd.workspace.scope import Scope

# A holder touches a lock folder every five seconds, and a lock file is empty only while it is being made.
_ABANDONED_SECONDS = 15
_LARGEST_BYTES = 2**16


def _present(scope: Scope) -> list[Path]:
    named = [lock.path for lock in scope.inventory.declared(Lock) if os.path.lexists(lock.path)]
    return named + [Path(name) for locks in scope.inventory.declared(Locks) for name in locks.find()]


@Check("locks", "locks", applies=lambda scope: bool(_present(scope)), after_change=True)
def check_locks(scope: Scope) -> Iterator[Finding]:
    """No agent's lock has outlived its owner."""
    for path in _present(scope):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            is_old = abs(time.time() - status.st_mtime) > _ABANDONED_SECONDS
            if stat.S_ISREG(status.st_mode):
                yield from _of_file(scope, path, is_old)
            elif stat.S_ISDIR(status.st_mode) and is_old:
                message = f"The lock {scope.show(path)} looks abandoned: it names no process, and nothing renews it."
                yield FindingWith(LOCK_DOUBTFUL, message, path, evidence=status)


def _of_file(scope: Scope, path: Path, is_old: bool) -> Iterator[Finding]:
    state = read_state(path, follow=False, limit=_LARGEST_BYTES)
    if state.kind is not Kind.FILE:
        return
    said = json_in(state.data, otherwise={})
    record = said if isinstance(said, dict) else {"pid": said}
    if not isinstance(record.get("pid"), int) and (named := re.fullmatch(r".+\.([0-9]{1,9})\.lock", path.name)):
        record["pid"] = int(named[1])
    made_at = time_in(str(record.get("createdAt")), zone=None)
    life, reason = owner_of(record, made_at or state.mtime_ns / 1e9)
    if life is Life.ALIVE or not (is_old or "pid" in record) or PLATFORM.is_in_use(path):
        return
    undone = scope.store.marks.of(path).get(Label.UNDONE)
    intent = Intent.UNDONE if undone and undone.value == state.fingerprint else None
    code, predicate = (LOCK_STALE, "is stale") if life is Life.GONE else (LOCK_DOUBTFUL, "may be stale")
    yield Finding(code, f"The lock {scope.show(path)} {predicate}: {reason}.", path, state=state, intent=intent)
