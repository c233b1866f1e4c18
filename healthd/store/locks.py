"""Locks between healthd's own processes and threads. The kernel releases those of a dead one."""

import contextlib
import fcntl
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

_BUCKETS = 256
_WAIT_SECONDS = 20.0


def private_folder(folder: Path) -> Path:
    """Make `folder`, and any missing parent, for its user alone."""
    if not folder.is_dir():
        if folder.parent != folder:
            private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
    return folder


@contextlib.contextmanager
def locked(file: Path, wait: float = _WAIT_SECONDS) -> Iterator[None]:
    """Raises TimeoutError if another holder keeps it for `wait` seconds."""
    private_folder(file.parent)
    descriptor = os.open(file, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + wait
        while not _try(descriptor, fcntl.LOCK_EX):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"another healthd process holds {file}")
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def is_held(file: Path) -> bool:
    try:
        descriptor = os.open(file, os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _try(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def lock_for(home: Path, target: Path) -> Path:
    """Targets share a fixed number of lock files, so that none ever needs removing."""
    return home / "locks" / f"{zlib.crc32(os.fsencode(target)) % _BUCKETS:02x}"


def _try(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
