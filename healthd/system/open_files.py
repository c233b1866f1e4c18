"""The files that a process has open. On Linux, also those that were deleted, which psutil leaves out."""

import contextlib
import os
from collections.abc import Iterator

import psutil


def open_in(pid: int) -> Iterator[str]:
    """Raises OSError or psutil.Error."""
    folder = f"/proc/{pid}/fd"
    if not os.path.isdir("/proc/self/fd"):
        yield from (one.path for one in psutil.Process(pid).open_files())
        return
    for number in os.listdir(folder):
        with contextlib.suppress(OSError):
            yield os.readlink(f"{folder}/{number}").removesuffix(" (deleted)")
