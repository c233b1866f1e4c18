"""Locks between healthd's own processes and threads. The kernel releases those of a dead one."""

import contextlib
import fcntl
import os
import stat
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from healthd import places

_BUCKETS = 256
_WAIT_SECONDS = 20.0


def private_folder(folder: Path) -> Path:
    """Make `folder`, and any missing parent, for its user alone."""
    if not folder.is_dir():
        if folder.parent != folder:
            private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
    return folder


def spares_for(folder: Path, *, durable: bool = True) -> list[Path]:
    """Those of a folder's spare folders that exist. One that another user could have made or changed does not count."""
    return [Path(spare) for spare in places.spare_homes(str(folder), durable=durable) if _is_private(spare)]


def make_spares(folder: Path, *, durable: bool = True) -> Iterator[Path]:
    """Each spare store that can be had, made only once it is asked for."""
    for spare in map(Path, places.spare_homes(str(folder), durable=durable)):
        with contextlib.suppress(OSError):
            # Not in a folder of the system's that this system lacks.
            if spare.parent.is_dir() or spare.is_relative_to(places.user_home()):
                private_folder(spare)
        if _is_private(spare):
            yield spare


def _is_private(folder: Path | str) -> bool:
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077


@contextlib.contextmanager
def locked(file: Path, wait: float = _WAIT_SECONDS) -> Iterator[None]:
    """Raises TimeoutError if another holder keeps it for `wait` seconds."""
    _make(file)
    with _opened(file) as descriptors:
        if not descriptors:
            raise FileNotFoundError(f"{file} went while it was being locked")
        deadline = time.monotonic() + wait
        for descriptor in descriptors:
            while not _try(descriptor, fcntl.LOCK_EX):
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"another healthd process holds {file}")
                time.sleep(0.005)
        yield


def is_held(file: Path) -> bool:
    with _opened(file) as descriptors:
        return not all(_try(descriptor, fcntl.LOCK_SH) for descriptor in descriptors)


def _make(file: Path) -> None:
    """On a disk with no inodes, or a read-only one, a spare store elsewhere does as well."""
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
    """The lock file and its spare folders. A holder takes all, since another may have had only one of them."""
    descriptors = []
    try:
        for folder in (file.parent, *spares_for(file.parent, durable=False)):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                descriptors.append(os.open(folder / file.name, os.O_RDONLY))
        yield descriptors
    finally:
        for descriptor in descriptors:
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
