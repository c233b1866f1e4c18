"""Keep the store's record of a scope's deletions, links and private folders in step with the disk."""

import contextlib
import functools
import os
import stat
import threading
import time
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from healthd.probes.files import exists, is_within
from healthd.store import Store, StoreError, awaited
from healthd.system.deadline import status_of

PRIVATE_FOLDERS = "private folders 1"
_TOGETHER_SECONDS = 1.0
_TRICKLE_SECONDS, _FEWEST_IN_A_TRICKLE = 10.0, 4
_OPEN_TO_ALL = 0o055


class Outline:
    """The store reports its own trouble, so a record that fails is only tried again at the next look."""

    def __init__(self, key: Path, store: Store) -> None:
        self.gone: frozenset[str] = frozenset()
        """The paths that have a history, and were no file at the last look."""
        self.dangling: frozenset[str] = frozenset()
        """Those of them that are links."""
        self._key = key
        self._store = store
        self._lock = threading.Lock()
        self._has_seen_some_go = False
        self._awaited: set[str] = set()

    def look(self) -> list[str]:
        """Returns every path that has a history. Raises StoreError."""
        store = self._store
        with self._lock:
            paths = store.versions.names_in(self._key)
            is_missing = functools.cache(is_absent)
            suspects = [path for path in paths if not is_missing(path.rpartition("/")[0])]
            gone = frozenset(paths).difference(suspects).union(single := list(filter(_is_gone, suspects)))
            self.gone, self.dangling = gone, frozenset(filter(os.path.islink, single))
            links = list(store.folder_links.lasting(self._key))
            # After the history, since an import may add to both at any moment.
            self._awaited = awaited.still_absent(store, self._key)
            gone, known = gone - self._awaited, store.deletions.lasting(self._key)
            links = [link for link in links if str(link) not in self._awaited and _was_deleted(link, gone - known)]
            if links or gone != known:
                with contextlib.suppress(StoreError), store.db.transaction():
                    store.deletions.end(known - gone)
                    if links or gone - known:
                        is_watched = self._has_seen_some_go or bool(store.status_files.daemon())
                        self._record_as_one_batch(gone - known, links, is_watched=is_watched)
                        if is_watched and known:
                            self._join_trickle(gone - known, set(paths) - gone)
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
            lasting = store.folder_links.lasting(self._key) if self._awaited else {}
            still_to_come = {path: text for path, text in lasting.items() if str(path) in self._awaited}
            store.folder_links.record(self._key, still_to_come | links)
            known = store.notes.on(self._key, PRIVATE_FOLDERS)
            if news := {folder: mode for folder, mode in modes.items() if known.get(folder) != mode}:
                with store.db.transaction():
                    for folder, private in news.items():
                        place = (self._key, PRIVATE_FOLDERS, folder)
                        store.notes.clear(*place) if private is None else store.notes.put(*place, private)

    def _record_as_one_batch(self, files: Iterable[str], links: Iterable[Path], *, is_watched: bool) -> None:
        store, now = self._store, time.time()
        latest, batch = store.deletions.latest(self._key)
        # The daemon sees one `rm -r` in several passes. A command sees it whole.
        goes_on = 0 <= now - latest < _TOGETHER_SECONDS and is_watched
        store.deletions.begin(self._key, files, batch if goes_on else now)
        for link in links:
            store.folder_links.end(self._key, link, batch if goes_on else now)
        self._has_seen_some_go = True

    def _join_trickle(self, new: Set[str], left: Iterable[str]) -> None:
        """A folder that ends up bare went as one, even if a slow disk or a busy daemon made it seem to go in parts."""
        run, since = [], time.time()
        for one in reversed(self._store.deletions.in_scope(self._key)):
            if since - one.at > _TRICKLE_SECONDS:
                break
            if one.until is None:
                run.append(one)
                since = one.at
        if len(run) < len(new) + _FEWEST_IN_A_TRICKLE:
            return
        inhabited = {above for folder in set(map(os.path.dirname, left)) for above in _up_from(folder)}
        bare = {above for folder in set(map(os.path.dirname, new)) for above in _up_from(folder)} - inhabited
        parts = [one.batch for one in run if not bare.isdisjoint(_up_from(os.path.dirname(one.path)))]
        if sum(batch != parts[0] for batch in parts) >= _FEWEST_IN_A_TRICKLE:
            self._store.deletions.join(self._key, set(parts))


def _up_from(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]


def _was_deleted(link: Path, files: Iterable[str]) -> bool:
    """A new folder may be in its place by now, without the files that lay behind it."""
    return not exists(link) or (not os.path.islink(link) and any(is_within(file, link) for file in files))


def _is_gone(path: str) -> bool:
    try:
        return stat.S_ISDIR(status_of(path).st_mode)
    except OSError as error:
        return _says_absent(error)


def is_absent(folder: str) -> bool:
    try:
        status_of(f"{folder}/")
    except OSError as error:
        return _says_absent(error)
    return False


def _says_absent(error: OSError) -> bool:
    """What is closed, or does not answer, is not known to be gone."""
    return isinstance(error, FileNotFoundError | NotADirectoryError)
