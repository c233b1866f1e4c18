"""Notice that a workspace's folder is not the one that its history is of. While it is, this costs a `stat`."""

import contextlib
import time
from pathlib import Path

from healthd.errors import HealthdError
from healthd.probes.files import or_none
from healthd.store import Store
from healthd.system import places
from healthd.workspace.discovery import find_root
from healthd.workspace.identity import (
    IDENTITY,
    MOVED_FROM,
    Folder,
    Identity,
    identities_of,
    identity_of,
    is_newer_than_history,
    origin_of,
)
from healthd.workspace.scope import HOME_KEY


class Whereabouts:
    def __init__(self, store: Store, root: Path | None) -> None:
        """If the project has moved to `root`, or away from it, the store says so when this returns."""
        self._store = store
        self._root = None if str(root) == places.user_home() else root
        self._folder: Folder | None = None
        self._is_settled = False
        self.has_left = False
        with contextlib.suppress(OSError, HealthdError):
            if self._root and (folder := Folder.at(self._root)):
                self._settle(self._root, folder)
        self.since = time.time()

    def note(self) -> None:
        """Record which folder this is, so that it is known again wherever it goes."""
        store, root, folder = self._store, self._root, self._folder
        if root is None or folder is None or self.has_left:
            return
        with contextlib.suppress(OSError, HealthdError):
            if (noted := identity_of(store, root)) and (noted.folder != folder or noted.origin == origin_of(root)):
                return
            with store.db.transaction():
                if Folder.at(root) == folder:
                    noted = identity_of(store, root) or Identity.new(root, folder)
                    noted._replace(origin=origin_of(root)).save(store, root)

    def is_still_there(self) -> bool:
        """For a process that lasts. False once the history has gone to another path, or come from one."""
        root, was = self._root, self._folder
        with contextlib.suppress(OSError, HealthdError):
            if root is None or self.has_left:
                return not self.has_left
            if (now := Folder.at(root)) == was and self._is_settled:
                return True
            has_moved = self._settle(root, now)
            # A command may have been the first to notice.
            has_moved |= where_now(self._store, root, self.since) != root
            known = identities_of(self._store, root)
            self.has_left = has_moved or bool(was and now and known and was not in (one.folder for one in known))
        return not self.has_left

    def _settle(self, root: Path, folder: Folder | None) -> bool:
        """Returns whether any history has moved."""
        store, has_moved = self._store, False
        noted = identity_of(store, root)
        is_as_noted = noted is not None and noted.folder == folder and not noted.unfinished
        if not is_as_noted and (noted or folder is None or _has_lost_any(store)):
            from healthd.app.relocation import follow

            has_moved = follow(store, root, folder)
        self._folder, self._is_settled = folder, True
        return has_moved


def _has_lost_any(store: Store) -> bool:
    """Whether any project that the store knows may have left its path. It spares most first runs a closer look."""
    noted = [(key, Identity(**note)) for key, _, note in store.notes.everywhere(IDENTITY)]
    if any(one.until or or_none(Folder.at, key) != one.folder for key, one in noted):
        return True
    keys = {*store.versions.scopes_under(Path("/")), *store.registry.registered()} - {HOME_KEY, *dict(noted)}
    folders = ((key, or_none(Folder.at, key)) for key in keys)
    return any(folder is None or is_newer_than_history(store, key, folder) for key, folder in folders)


def where_now(store: Store, root: Path, since: float) -> Path:
    """Where the project that was at `root` at that time is known to be."""
    moves = [(note["at"], key) for key, _, note in store.notes.everywhere(MOVED_FROM, str(root))]
    return min((move for move in moves if move[0] > since), default=(0, root))[1]


def look_for_registered(store: Store, start: Path | None = None) -> None:
    """Find each registered workspace that has left its path: nearby, or in the folder of a command."""
    with contextlib.suppress(OSError, HealthdError):
        registered = store.registry.registered()
        noted = {root: identity_of(store, root) for root in registered}
        folders = {root: or_none(Folder.at, root) for root in registered}
        lost = [root for root, one in noted.items() if not folders[root] or (one and one.folder != folders[root])]
        for root in lost:
            Whereabouts(store, root).is_still_there()
        if lost and start:
            Whereabouts(store, find_root(start, store))
