"""One way to lock a file. The kernel releases the locks of a process that dies."""

import fcntl
import time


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
