"""One way to lock a file. The kernel releases the locks of a process that dies."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path


def take(descriptor: int, seconds: float = 0, *, shared: bool = False) -> bool:
    """Lock an open file until it is closed. False if another holder kept it for `seconds`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.002)
        else:
            return True


@contextlib.contextmanager
def holding(path: Path, seconds: float, flags: int = os.O_CREAT) -> Iterator[bool]:
    """As `take`, by path and for the length of a block. A folder needs the flag `os.O_DIRECTORY`."""
    descriptor = os.open(path, os.O_RDONLY | flags, 0o600)
    try:
        yield take(descriptor, seconds)
    finally:
        os.close(descriptor)
