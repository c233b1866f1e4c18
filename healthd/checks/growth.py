"""Name what fills a disk. Folders are walked only while it is low, or after it has lost much room."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from healthd.checks import Check
from healthd.checks.disk import disks_of, inode_level, space_level
from healthd.layouts.runtime_files import OwnFolder
from healthd.model import Code, Finding
from healthd.model.codes.system import GROWING, HOG
from healthd.probes.disks import MOST_ENTRIES, Usage, heaviest, in_words, measure
from healthd.probes.files import is_within
from healthd.store import scope_id
from healthd.workspace.scope import Memo, Scope

_MUCH_BYTES, _MUCH_SHARE = 2**30, 0.05
_TELLING_SHARE = 0.25
_LATELY_SECONDS = 600
_NAMED = 3
_REMEMBERED_PLACES = 300
_LEAST_BYTES, _LEAST_ENTRIES = 2**20, 1000
_DATABASE_ADVICE = "This is part of a database: never delete it. Close its program, which then shrinks it."


class _Walk(NamedTuple):
    at: float
    disk: Usage
    levels: tuple[object, object]
    findings: list[Finding]


_WALKS = Memo[dict[Path, _Walk]](dict)


@Check("growth", "disk", interval=300, slow=True)
def check_growth(scope: Scope) -> Iterator[Finding]:
    """Names the files and folders that fill a low or shrinking disk."""
    status_files, name = scope.store.status_files, f"growth-{scope_id(scope.key)}"
    walks = _WALKS[scope]
    limits, posted = scope.settings.disk, status_files.read(name)
    facts = dict(posted)
    for mount, disk in disks_of(scope).items():
        levels = space_level(disk, limits), inode_level(disk, limits)
        before = posted.get(str(mount), {})
        has_shrunk = "free" in before and _is_much(before["free"] - disk.free_bytes, before["free"])
        walk = walks.get(mount)
        if walk and walk.levels == levels and _still_stands(walk, disk, has_shrunk):
            yield from walk.findings
        elif any(levels) or has_shrunk:
            findings, sizes = _walk(scope, disk, before, *map(bool, levels))
            walks[mount] = _Walk(time.time(), disk, levels, findings)
            facts[str(mount)] = {"at": time.time(), "free": disk.free_bytes, "sizes": sizes}
            yield from findings
        elif not before or _is_much(disk.free_bytes - before["free"], before["free"]):
            facts[str(mount)] = {"at": time.time(), "free": disk.free_bytes}
    if facts != posted and (scope.inventory.resources or posted):
        status_files.post(name, facts)


def _is_much(change: int, free: int) -> bool:
    return change > min(_MUCH_BYTES, free * _MUCH_SHARE)


def _still_stands(walk: _Walk, disk: Usage, has_shrunk: bool) -> bool:
    """A low disk on which nothing happens costs no further walks."""
    if not any(walk.levels):
        return abs(time.time() - walk.at) < _LATELY_SECONDS
    has_freed = _is_much(disk.free_bytes - walk.disk.free_bytes, walk.disk.free_bytes)
    says_growing = any(finding.code is GROWING for finding in walk.findings)
    return not (has_shrunk or has_freed or (says_growing and abs(time.time() - walk.at) > _LATELY_SECONDS))


def _walk(
    scope: Scope, disk: Usage, before: dict[str, Any], lacks_space: bool, lacks_inodes: bool
) -> tuple[list[Finding], dict[str, int]]:
    used, used_inodes = disk.total_bytes - disk.free_bytes, disk.total_inodes - disk.free_inodes
    roots = [*(own.path for own in scope.inventory.declared(OwnFolder)), scope.root, scope.store.home]
    # Of a large disk, a bounded walk would show only an arbitrary corner.
    roots += [disk.mount] * (0 < used_inodes < MOST_ENTRIES)
    device, least = os.stat(disk.mount).st_dev, min(_LEAST_BYTES, disk.total_bytes / 20)
    here = [os.path.realpath(root) for root in roots if os.path.isdir(root) and os.stat(root).st_dev == device]
    # Without earlier sizes, only a file's time tells that it grows.
    earlier, lately = before.get("sizes"), time.time() - _LATELY_SECONDS
    sizes = measure(here, device, int(max(least / 4, used / 1000)), lately if earlier is None else before["at"])
    # The reserve is there to be given up, and is written anew on a disk with room.
    reserve = os.path.realpath(scope.store.home / "reserve")
    for counted in (sizes.taken, sizes.written):
        for place in [place for place in counted if is_within(place, reserve)]:
            del counted[place]
    grown = {
        place: min(size, sizes.taken[place] - (earlier or {}).get(place, 0)) for place, size in sizes.written.items()
    }
    over = "" if sizes.is_whole else "at least "
    found = {}
    # While there is room, only what explains the loss is worth a word.
    telling = least if lacks_space or lacks_inodes else max(least, (before["free"] - disk.free_bytes) * _TELLING_SHARE)
    for place, size in heaviest({place: size for place, size in grown.items() if size > 0}, telling)[:_NAMED]:
        amount = over + in_words(size)
        guessed = f"seems to be growing: it takes {amount}, and was written in the last ten minutes"
        measured = f"is growing: {amount} was added since the last look"
        found[place] = _finding(GROWING, place, guessed if earlier is None else measured)
    for place, size in heaviest(sizes.taken, least)[:_NAMED] if lacks_space else ():
        found.setdefault(place, _finding(HOG, place, f"takes {over}{in_words(size)}"))
    for place, count in (
        heaviest(sizes.entries, min(_LEAST_ENTRIES, used_inodes / 100))[:_NAMED] if lacks_inodes else ()
    ):
        found[place] = _finding(HOG, place, f"holds {over}{count:,} files and folders")
    return list(found.values()), dict(sizes.taken.most_common(_REMEMBERED_PLACES))


def _finding(code: Code, place: str, predicate: str) -> Finding:
    is_database = place.endswith(("-wal", "-shm", "-journal", ".db", ".sqlite", ".sqlite3"))
    return Finding(code, f"{place} {predicate}.", Path(place), advice=_DATABASE_ADVICE * is_database)
