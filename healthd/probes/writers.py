"""Is anyone writing to this file, or holding a lock on it?"""

import errno
import fcntl
import os
import signal
import sys
from pathlib import Path


def is_in_use(path: Path) -> bool:
    return is_open_for_writing(path) or _is_locked(path)


def is_open_for_writing(path: Path) -> bool:
    answer = _refuses_a_lease(path)
    return _some_process_writes(path) if answer is None else answer


def _refuses_a_lease(path: Path) -> bool | None:
    """The kernel grants a read lease only while there is no writer. None if it cannot be asked."""
    if sys.platform != "linux":
        return None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        # A writer that arrives during the lease raises SIGIO, which kills. SIGURG is ignored by default.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        # NFS answers EAGAIN whether or not there is a writer.
        return True if error.errno == errno.EAGAIN and not _is_remote(path) else None
    finally:
        os.close(descriptor)
    return False


def _is_remote(path: Path) -> bool:
    import psutil

    real = os.path.realpath(path)
    remote = (mount for mount in psutil.disk_partitions(all=True) if mount.fstype.startswith(("nfs", "cifs", "smb")))
    return any(real.startswith(mount.mountpoint.rstrip("/") + "/") for mount in remote)


def _some_process_writes(path: Path) -> bool:
    import psutil

    real = os.path.realpath(path)
    return any(
        opened.path == real and getattr(opened, "mode", "w") != "r"
        for process in psutil.process_iter(["open_files"])
        for opened in process.info["open_files"] or ()
    )


def _is_locked(path: Path) -> bool:
    try:
        status = os.stat(path)
        locks = Path("/proc/locks").read_text()
    except OSError:
        return False
    file_id = f" {os.major(status.st_dev):02x}:{os.minor(status.st_dev):02x}:{status.st_ino} "
    return any(file_id in line and "LEASE" not in line for line in locks.splitlines())
