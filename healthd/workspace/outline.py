"""Keep the store's record of a scope's deletions, links and private folders in step with the disk."""

import contextlib
import os
import stat
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from healthd.probes.files import exists
from healthd.store import Store, StoreError
from healthd.system.deadline import status_of

PRIVATE_FOLDERS = "private folders 1"
_TOGETHER_SECONDS = 1.0
_OPEN_TO_ALL = 0o055


class Outline:
    """The store reports its own trouble, so a record that fails is only tried again at the next look."""

    def __init__(self, key: Path, store: Store) -> None:
        self.gone: frozenset[str] = frozenset()
        """The paths that have a history, and were no file at the last look."""
        self._key = key
        self._store = store
        self._lock = threading.Lock()
        self._has_seen_some_go = False

    def look(self) -> list[str]:
        """Returns every path that has a history. Raises StoreError."""
        store = self._store
        with self._lock:
            paths = store.versions.names_in(self._key)
            self.gone = gone = frozenset(filter(_is_gone, paths))
            known = store.deletions.lasting(self._key)
            links = [path for path in store.folder_links.lasting(self._key) if not exists(path)]
            if links or gone != known:
                with contextlib.suppress(StoreError), store.db.transaction():
                    store.deletions.end(known - gone)
                    if links or gone - known:
                        self._record_as_one_batch(gone - known, links)
        return paths

    def record_folders(self, folders: Iterable[str]) -> None:
        """These are all of the scope's folders, and of its links that are no files."""
        store, links, modes = self._store, {}, {}
        for folder in folders:
            with contextlib.suppress(OSError):
                mode = status_of(folder, follow=False).st_mode
                if stat.S_ISLNK(mode):
                    links[Path(folder)] = os.readlink(folder)
                elif stat.S_ISDIR(mode):
                    modes[folder] = None if mode & _OPEN_TO_ALL == _OPEN_TO_ALL else stat.S_IMODE(mode)
        with contextlib.suppress(StoreError):
            store.folder_links.record(self._key, links)
            known = store.notes.on(self._key, PRIVATE_FOLDERS)
            if news := {folder: mode for folder, mode in modes.items() if known.get(folder) != mode}:
                with store.db.transaction():
                    for folder, private in news.items():
                        place = (self._key, PRIVATE_FOLDERS, folder)
                        store.notes.clear(*place) if private is None else store.notes.put(*place, private)

    def _record_as_one_batch(self, files: Iterable[str], links: Iterable[Path]) -> None:
        store, now = self._store, time.time()
        latest, batch = store.deletions.latest(self._key)
        # The daemon sees one `rm -r` in several passes. A command sees it whole.
        goes_on = 0 <= now - latest < _TOGETHER_SECONDS and (self._has_seen_some_go or store.status_files.daemon())
        store.deletions.begin(self._key, files, batch if goes_on else now)
        for link in links:
            store.folder_links.end(self._key, link, batch if goes_on else now)
        self._has_seen_some_go = True


def _is_gone(path: str) -> bool:
    """What is closed, or does not answer, is not known to be gone."""
    try:
        return stat.S_ISDIR(status_of(path).st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
