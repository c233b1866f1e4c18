"""Look for a renamed folder around the place where it was."""

import collections
import os
from collections.abc import Iterator
from pathlib import Path

from healthd.moves.evidence import Known, has_same_files, is_same_folder
from healthd.probes.files import is_folder, or_none
from healthd.store import Store
from healthd.system.deadline import entries_of, status_of
from healthd.workspace.identity import Folder

_MOST_FOLDERS = 3000
_LEVELS_UP, _LEVELS_DOWN = 2, 3
_NO_PLACE_FOR_A_PROJECT = {"node_modules", "__pycache__", "Trash", "Library"}


def find_nearby(store: Store, known: Known) -> Path | None:
    """Only what was renamed. A copy may be a backup, so it counts only once a person uses it."""
    identity = known.identity
    files = {} if identity and identity.born_ns else known.files(store)
    if identity is None and not files:
        return None
    for path in _places(known.path):
        folder = or_none(Folder.at, path) if path != known.path else None
        if folder is None or (identity and identity.inode not in (0, folder.inode)):
            continue
        if is_same_folder(known, folder) or has_same_files(path, files):
            real = Path(os.path.realpath(path))
            return real if real != known.path else None
    return None


def _places(old: Path) -> Iterator[Path]:
    """The nearest first. Any folder may be the project, or a folder above it under a new name."""
    if os.path.islink(old) or os.path.realpath(old) != str(old):
        yield Path(os.path.realpath(old))
    top = next(one for one in old.parents if is_folder(one))
    tails = [Path(*old.parts[start:]) for start in range(len(top.parts) + 1, len(old.parts))]
    device, listed, left = os.stat(top).st_dev, set(), _MOST_FOLDERS
    for start in [top, *top.parents[:-1]][: _LEVELS_UP + 1]:
        waiting = collections.deque([(start, 1)])
        while waiting and left > 0:
            folder, depth = waiting.popleft()
            listed.add(folder)
            for path in _folders_in(folder, device):
                left -= 1
                yield from (path, *(path / tail for tail in tails))
                if depth < _LEVELS_DOWN and path not in listed and not os.path.lexists(path / ".git"):
                    waiting.append((path, depth + 1))


def _folders_in(folder: Path, device: int) -> Iterator[Path]:
    """A hidden folder is left out: what goes there, as to the trash, is no longer worked on."""
    for entry in (or_none(entries_of, str(folder)) or [])[:_MOST_FOLDERS]:
        if entry.name.startswith(".") or entry.name in _NO_PLACE_FOR_A_PROJECT:
            continue
        if (
            entry.is_dir(follow_symlinks=False)
            and (status := or_none(status_of, entry.path))
            and status.st_dev == device
        ):
            yield Path(entry.path)
