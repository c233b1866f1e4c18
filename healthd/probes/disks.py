"""How much room there is on the disk that holds a path."""

import os
from pathlib import Path
from typing import NamedTuple

from healthd.probes.files import nearest_folder

_SQLITE_STARTS = (b"SQLite format 3\0", b"\x37\x7f\x06", b"\xd9\xd5\x05\xf9")


class Usage(NamedTuple):
    mount: Path
    total_bytes: int
    free_bytes: int
    """What an unprivileged user may still write."""
    total_inodes: int
    """Zero where the file system has no fixed number, as on btrfs."""
    free_inodes: int
    read_only: bool

    @property
    def is_full(self) -> bool:
        return (self.total_bytes > 0 and self.free_bytes == 0) or (self.total_inodes > 0 and self.free_inodes == 0)


def usage(path: Path) -> Usage:
    """`path` need not exist yet. Raises OSError."""
    folder = os.path.realpath(nearest_folder(path))
    disk = os.statvfs(folder)
    total, free = disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize
    return Usage(_mount_point(folder), total, free, disk.f_files, disk.f_favail, bool(disk.f_flag & os.ST_RDONLY))


def _mount_point(folder: str) -> Path:
    device = os.stat(folder).st_dev
    while (parent := os.path.dirname(folder)) != folder and os.stat(parent).st_dev == device:
        folder = parent
    return Path(folder)


def in_words(size: float) -> str:
    """Coarse on purpose, so that a message stays the same from one reading to the next."""
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.1f} {unit}" if size < 10 and unit != "bytes" else f"{size:.0f} {unit}"
        size /= 1024
    return f"{size:.1f} TiB"


def is_database(path: str) -> bool:
    """A SQLite file, or its write-ahead log or journal, whatever it is called. Raises OSError."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
        return (file.read(16) or b"").startswith(_SQLITE_STARTS)
