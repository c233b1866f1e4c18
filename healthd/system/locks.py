"""Locks between healthd's own processes and threads. The kernel releases those of a dead one."""

import contextlib
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from fallbacks import locking
from healthd.system.folders import existing_spares, make_spares, private_folder

_BUCKETS = 256
_WAIT_SECONDS = 20.0


@contextlib.contextmanager
def locked(file: Path, wait: float = _WAIT_SECONDS) -> Iterator[None]:
    """Raises TimeoutError if another holder keeps it for `wait` seconds."""
    _make(file)
    with _opened(file) as descriptors:
        if not descriptors:
            raise FileNotFoundError(f"{file} went while it was being locked")
        deadline = time.monotonic() + wait
        for descriptor in descriptors:
            if not locking.take(descriptor, deadline - time.monotonic()):
                raise TimeoutError(f"another healthd process holds {file}")
        yield


def is_held(file: Path) -> bool:
    with _opened(file) as descriptors:
        return not all(locking.take(descriptor, shared=True) for descriptor in descriptors)


def _make(file: Path) -> None:
    """On a disk with no inodes, or a read-only one, a spare folder does as well."""
    try:
        _touch(private_folder(file.parent) / file.name)
    except OSError:
        for spare in make_spares(file.parent, durable=False):
            with contextlib.suppress(OSError):
                return _touch(spare / file.name)
        raise


def _touch(file: Path) -> None:
    os.close(os.open(file, os.O_RDONLY | os.O_CREAT, 0o600))


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[list[int]]:
    """The lock file and its spares. A holder takes all, since another may have had only one of them."""
    descriptors = []
    try:
        for folder in (file.parent, *existing_spares(file.parent, durable=False)):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                descriptors.append(os.open(folder / file.name, os.O_RDONLY))
        yield descriptors
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def lock_on_batches(home: Path) -> Path:
    return home / "locks" / "batch"


def lock_for(home: Path, target: Path) -> Path:
    """Targets share a fixed number of lock files, so that none ever needs removing."""
    return home / "locks" / f"{zlib.crc32(os.fsencode(target)) % _BUCKETS:02x}"
