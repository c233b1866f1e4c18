"""File events, from one watch on each folder that matters. No watch is recursive."""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from healthd.probes.files import status_of

OnChange = Callable[[str, bool], None]
"""Takes a path, and whether it is a folder. A watched folder's own path means that anything may have changed."""


class Watch(Protocol):
    is_dead: bool

    def cancel(self) -> None: ...


class Source(Protocol):
    def watch(self, folder: str, on_change: OnChange, content: bool) -> Watch:
        """Without `content`, only names that come and go need be told. Raises OSError."""

    def stop(self) -> None: ...


def open_source() -> Source | None:
    """None where the system gives no events."""
    try:
        return InotifySource() if sys.platform == "linux" else ObserverSource()
    except OSError:
        return None


class Watches:
    """The watches of one party, kept in step with the folders as they come, go and are replaced."""

    def __init__(self, source: Source | None, on_change: OnChange, *, content: bool = True) -> None:
        self._source = source
        self._on_change = on_change
        self._content = content
        self._watches: dict[str, tuple[tuple[int, int], Watch]] = {}
        self.awaited: frozenset[str] = frozenset()
        """Missing folders, and those above them, whose arrival calls for another `cover`."""
        self.is_complete = source is not None

    def cover(self, folders: Iterable[str]) -> bool:
        """Returns whether any watch is new."""
        wanted: dict[str, tuple[int, int]] = {}
        awaited = set()
        for folder in folders:
            while folder not in wanted and folder not in awaited:
                if identity := _identity(folder):
                    wanted[folder] = identity
                else:
                    awaited.add(folder)
                    folder = os.path.dirname(folder)
        self.awaited = frozenset(awaited)
        for folder, (identity, watch) in list(self._watches.items()):
            if watch.is_dead or wanted.get(folder) != identity:
                self._watches.pop(folder)[1].cancel()
        had, complete = len(self._watches), self._source is not None
        for folder in wanted.keys() - self._watches.keys() if self._source else ():
            try:
                assert self._source is not None
                self._watches[folder] = (
                    wanted[folder],
                    self._source.watch(folder, self._on_change, self._content),
                )
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            except OSError:
                complete = False
                break
        self.is_complete = complete
        return len(self._watches) > had

    def __contains__(self, folder: str) -> bool:
        return folder in self._watches or folder in self.awaited


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        status = status_of(f"{folder}/.")
    except OSError:
        return None
    return status.st_dev, status.st_ino


class InotifySource:
    """watchdog's inotify layer. Its Observer would cost two threads a folder, and delay moves by half a second."""

    def __init__(self) -> None:
        from watchdog.observers.inotify_c import InotifyFD

        self.inotify: Any = InotifyFD()
        self.inotify.start()
        self._ids = itertools.count()

    def watch(self, folder: str, on_change: OnChange, content: bool) -> Watch:
        from watchdog.observers.inotify_c import InotifyConstants as In

        names = In.IN_CREATE | In.IN_DELETE | In.IN_MOVE | In.IN_DELETE_SELF | In.IN_MOVE_SELF | In.IN_ONLYDIR
        # Two parties may watch one folder, and the second must not narrow the first's events.
        mask = names | In.IN_MASK_ADD | (In.IN_MODIFY | In.IN_ATTRIB | In.IN_CLOSE_WRITE if content else 0)
        return _InotifyWatch(self.inotify, next(self._ids), folder, mask, on_change)

    def stop(self) -> None:
        self.inotify.stop()


class _InotifyWatch:
    _IS_FOLDER = 0x40000000

    def __init__(self, inotify: Any, number: int, folder: str, mask: int, on_change: OnChange) -> None:
        self.is_dead = False
        self._inotify = inotify
        self._folder = folder
        self._mask = mask
        self._on_change = on_change
        self._key = (inotify.add_callback(os.fsencode(folder), mask, self, number), number)

    def cancel(self) -> None:
        if not self.is_dead:
            self.is_dead = True
            with contextlib.suppress(OSError):
                self._inotify.remove_callbacks([self._key])

    def on_event(self, event: Any) -> None:
        if not event.name:
            self.on_queue_overflow()
        # Each party is handed every event that any of them asked for.
        elif event.mask & self._mask:
            self._on_change(os.path.join(self._folder, os.fsdecode(event.name)), bool(event.mask & self._IS_FOLDER))

    def on_watch_deleted(self, _descriptor: int) -> None:
        if not self.is_dead:
            self.is_dead = True
            self.on_queue_overflow()

    def on_queue_overflow(self) -> None:
        self._on_change(self._folder, True)

    def on_events_lost(self) -> None:
        """Follows every overflow, which has been told already."""


class ObserverSource:
    """watchdog's portable Observer."""

    def __init__(self) -> None:
        from watchdog.observers import Observer

        self._observer: Any = Observer()
        self._observer.start()

    def watch(self, folder: str, on_change: OnChange, content: bool) -> Watch:
        return _ObserverWatch(self._observer, folder, on_change)

    def stop(self) -> None:
        self._observer.stop()


class _ObserverWatch:
    def __init__(self, observer: Any, folder: str, on_change: OnChange) -> None:
        self.is_dead = False
        self._observer = observer
        self._folder = folder
        self._on_change = on_change
        self._watch = observer.schedule(self, folder)

    def cancel(self) -> None:
        self.is_dead = True
        with contextlib.suppress(KeyError):
            self._observer.remove_handler_for_watch(self, self._watch)

    def dispatch(self, event: Any) -> None:
        if event.event_type in ("opened", "closed_no_write") or (event.is_directory and event.event_type == "modified"):
            return
        self.is_dead |= event.event_type == "deleted" and event.src_path == self._folder
        for path in filter(None, (event.src_path, event.dest_path)):
            self._on_change(path, event.is_directory)
