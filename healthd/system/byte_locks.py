"""POSIX locks on bytes of a file, as SQLite takes them. Closing any descriptor of the file releases all of ours."""

import fcntl
import os


def lock_shared(descriptor: int, start: int, length: int) -> bool:
    """False if a writer has them."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB, length, start)
    except (BlockingIOError, PermissionError):
        return False
    return True


def is_write_locked(descriptor: int, byte: int) -> bool:
    """By another process. It takes no lock. Outside glibc, a reader's lock counts too."""
    os.lseek(descriptor, byte, os.SEEK_SET)
    try:
        os.lockf(descriptor, os.F_TEST, 1)
    except (BlockingIOError, PermissionError):
        return True
    return False
