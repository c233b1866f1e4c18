"""A change that renames a file or folder. It replaces nothing, so it needs no backup, and its undo renames it back."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from fallbacks.durable import rename_if_absent, step, sync_folder
from healthd.errors import HealthdError
from healthd.model import Change
from healthd.probes.files import read_state
from healthd.store import JournalEntry, Store
from healthd.system.platform import PLATFORM

_MOST_ASKED_ABOUT = 3


def is_possible(source: Path, target: Path) -> bool:
    return os.path.lexists(source) and not os.path.lexists(target)


def perform(source: Path, target: Path) -> None:
    # A file that is being written is among the newest.
    for _, file in sorted(_files_in(source))[-_MOST_ASKED_ABOUT:]:
        if PLATFORM.is_in_use(file):
            raise HealthdError("in_use", f"Another program has {file} open for writing, or locked.")
    with step(f"rename {source}"):
        for folder in reversed(target.parents):
            if not os.path.lexists(folder):
                folder.mkdir(0o700)
                sync_folder(folder.parent)
        # A folder cannot be linked, and no rename replaces one that holds anything.
        (os.rename if source.is_dir() and not source.is_symlink() else rename_if_absent)(source, target)
    sync_folder(target.parent)
    sync_folder(source.parent)
    _remove_if_empty(next((one for one in reversed(source.parents) if one not in target.parents), None))


def was_made(entry: JournalEntry) -> bool:
    return is_possible(Path(entry.target), Path(entry.source))


def move_history(store: Store, entry: JournalEntry) -> None:
    from healthd.store.relocating import Relocation, move_files

    move_files(store, Relocation(Path(entry.source), entry.path))


def back(store: Store, entry: JournalEntry, force: bool) -> Change:
    source = Path(entry.source)
    if not is_possible(entry.path, source):
        why = f"{source} is there again" if os.path.lexists(source) else f"{entry.path} is gone"
        raise HealthdError("not_undoable", f"Change {entry.id} cannot be undone: {why}.")
    for written, file in () if force else _files_in(entry.path):
        if written > entry.at and not _is_our_doing(store, file):
            message = f"{file} has been written since change {entry.id}, so it was left alone."
            raise HealthdError("edited_since", f"{message} With --force it goes back too.")
    return Change.rename(entry.path, source)


def _is_our_doing(store: Store, file: Path) -> bool:
    """As where a later change merged another file into it."""
    return any(one.after.fingerprint == read_state(file).fingerprint for one in store.journal.of(file)[:1])


def _files_in(path: Path) -> Iterator[tuple[float, Path]]:
    """Each with the time at which it was written. `path` may be a file itself."""
    below = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    for file in (path, *below) if not path.is_symlink() else ():
        with contextlib.suppress(OSError):
            if file.is_file() and not file.is_symlink():
                yield file.stat().st_mtime, file


def _remove_if_empty(top: Path | None) -> None:
    """A folder from which everything has been moved, one by one."""
    if top and not top.is_symlink() and not any(names for _, _, names in os.walk(top)):
        for folder, _, _ in os.walk(top, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
