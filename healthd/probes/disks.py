"""How much room there is on the disk that holds a path, and where it has gone, from a walk of bounded length."""

import collections
import contextlib
import os
import stat
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from healthd.probes.files import nearest_folder

_SQLITE_STARTS = (b"SQLite format 3\0", b"\x37\x7f\x06", b"\xd9\xd5\x05\xf9")
MOST_ENTRIES = 60_000
_MOST_SECONDS = 2.0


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


@dataclass
class Sizes:
    """By place. A large file is a place of its own; the other files count towards their folder."""

    taken: collections.Counter[str] = field(default_factory=collections.Counter)
    written: collections.Counter[str] = field(default_factory=collections.Counter)
    """The bytes in files that were written lately."""
    entries: collections.Counter[str] = field(default_factory=collections.Counter)
    is_whole: bool = True


def measure(roots: Iterable[str], device: int, large: int, lately: float) -> Sizes:
    """Each root in turn, shallow folders first. It follows no link, and stays on the device."""
    sizes, seen, left = Sizes(), set(), MOST_ENTRIES
    deadline = time.monotonic() + _MOST_SECONDS
    for root in roots:
        waiting = collections.deque([root])
        while waiting:
            if (folder := waiting.popleft()) in seen:
                continue
            seen.add(folder)
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    left -= 1
                    if left < 0 or time.monotonic() > deadline:
                        sizes.is_whole = False
                        return sizes
                    with contextlib.suppress(OSError):
                        status = entry.stat(follow_symlinks=False)
                        if status.st_dev != device:
                            continue
                        sizes.entries[folder] += 1
                        if stat.S_ISDIR(status.st_mode):
                            waiting.append(entry.path)
                            continue
                        size = status.st_blocks * 512
                        place = entry.path if size >= large else folder
                        sizes.taken[place] += size
                        if status.st_mtime >= lately:
                            sizes.written[place] += size
    return sizes


def heaviest(weights: Mapping[str, int], least: float) -> list[tuple[str, int]]:
    """The deepest paths that each hold a tenth of the weight, beyond what is named below them. Heaviest first."""
    least = max(least, sum(weights.values()) / 10, 1)
    by_depth: dict[int, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for path, weight in weights.items():
        by_depth[path.rstrip("/").count("/")][path] += weight
    named = []
    for depth in range(max(by_depth, default=0), 0, -1):
        for path, weight in by_depth[depth].items():
            if weight >= least:
                named.append((path, weight))
            else:
                by_depth[depth - 1][os.path.dirname(path)] += weight
    return sorted(named, key=lambda one: (-one[1], one[0]))
