"""Where the room on a disk has gone, from a walk of bounded length."""

import collections
import contextlib
import os
import stat
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

MOST_ENTRIES = 60_000
_MOST_SECONDS = 2.0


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
