"""Which folder a workspace's history is of. A path does not tell, since a folder can be moved or replaced."""

import contextlib
import os
import re
import stat
import time
from pathlib import Path
from typing import NamedTuple

from healthd.store import Store, StoreError, awaited
from healthd.system.deadline import in_time, status_of
from healthd.system.platform import PLATFORM

IDENTITY = "identity 1"
MOVED_FROM = "moved from 1"
SET_ASIDE = "set aside 1"
_LONGEST_LINE = 1000


class Folder(NamedTuple):
    inode: int
    born_ns: int
    """0 where the file system does not tell. The inode alone proves little, since it is given out again."""

    @classmethod
    def at(cls, path: Path | str) -> "Folder | None":
        """None if no folder is there, or only a link to one. Raises OSError if that cannot be known."""
        try:
            status = status_of(path, follow=False)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISDIR(status.st_mode):
            return None
        born = in_time(str(path), "birth", lambda: PLATFORM.born_at(str(path)))
        # Rounded down past the error of a float, so that a file from the same tick does not seem older.
        return cls(status.st_ino, max(0, int((born or 0) * 1e6) - 1) * 1000)

    @property
    def name(self) -> str:
        return f"{self.inode}-{self.born_ns}"


class Identity(NamedTuple):
    inode: int
    """0 for a folder that was gone before it could be noted."""
    born_ns: int
    mount: str
    """The mount point of its disk."""
    since_ns: int
    """When the project's first folder was made. A file with a later time was written in it, and is no template's."""
    origin: str
    """How its repository began: see `origin_of`."""
    at: float
    earlier: list[str]
    """The paths that it has had."""
    until: float = 0
    """When another folder was first seen in its place."""
    was_at: str = ""
    """Its real path, while its history is set aside under another."""
    was_registered: bool = False
    unfinished: str = ""
    """The path under which state outside the store may still lie."""

    @property
    def folder(self) -> Folder:
        return Folder(self.inode, self.born_ns)

    @classmethod
    def new(cls, root: Path, folder: Folder) -> "Identity":
        mount = next((one for one in (root, *root.parents) if os.path.ismount(one)), root)
        return cls(*folder, str(mount), folder.born_ns, origin_of(root), time.time(), [])

    def save(self, store: Store, key: Path) -> None:
        store.notes.put(key, IDENTITY, self.folder.name, self._asdict())


def identities_of(store: Store, key: Path) -> list[Identity]:
    """The present one, and those of the folders that it replaced. Newest first."""
    return sorted((Identity(**note) for note in store.notes.on(key, IDENTITY).values()), key=lambda one: -one.at)


def identity_of(store: Store, key: Path) -> Identity | None:
    return next((one for one in identities_of(store, key) if not one.until), None)


def is_newer_than_history(store: Store, key: Path, folder: Folder) -> bool:
    """Where no identity was noted, this shows that the history is another folder's, unless it was imported."""
    [(seen,)] = store.db.rows("SELECT max(seen_at) FROM versions WHERE scope = ?", key)
    is_newer = seen is not None and seen < folder.born_ns / 1e9
    return is_newer and not store.notes.on(key, MOVED_FROM) and not awaited.still_absent(store, key)


def is_a_moved_workspace(store: Store, path: Path) -> bool:
    """Whether this very folder has a history, or is registered, under another path."""
    with contextlib.suppress(OSError, StoreError):
        if (folder := Folder.at(path)) and folder.born_ns:
            keys = {key for key, _, _ in store.notes.everywhere(IDENTITY, folder.name)} - {path}
            return any(store.registry.of(key).registered or store.versions.knows(key) for key in keys)
    return False


def origin_of(root: Path) -> str:
    """The commit and the time in the first line of git's reflog. A copy keeps them, and a clone has its own."""
    try:
        with open(os.open(root / ".git/logs/HEAD", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            found = re.match(rb"\w+ (\w+) [^\n>]*> (\d{1,12}) ", file.read(_LONGEST_LINE) or b"")
    except OSError:
        return ""
    return b" ".join(found.groups()).decode() if found else ""
