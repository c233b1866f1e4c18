"""File events, from one watch on each folder that matters. No watch is recursive."""

import contextlib
import errno
import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from healthd.probes.files import entries_of, status_of

OnChange = Callable[[str, bool], None]
"""Takes a path, and whether it is a folder. A watched folder's own path means that anything may have changed."""


class Watch(Protocol):
    @property
    def is_dead(self) -> bool: ...

    def cancel(self) -> None: ...


class Source(Protocol):
    def watch(self, folder: str, on_change: OnChange, content: bool) -> Watch:
        """Without `content`, only names that come and go need be told. Raises OSError."""

    def stop(self) -> None: ...


def open_source() -> Source | None:
    """None where the system gives no events."""
    try:
        return InotifySource() if sys.platform == "linux" else ObserverSource()
    except (OSError, RuntimeError):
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
        return self.watch_for(folder, on_change, mask)

    def watch_for(self, folder: str, on_change: OnChange, mask: int) -> Watch:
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
    """watchdog's portable Observer. The parties to a folder share one stream, whose threads end with the last."""

    def __init__(self) -> None:
        from watchdog.observers import Observer

        self._observer: Any = Observer()
        self._observer.start()
        self._lock = threading.Lock()
        self._streams: dict[str, _Stream] = {}

    def watch(self, folder: str, on_change: OnChange, content: bool) -> Watch:
        # FSEvents tells of real paths, whatever name the folder was given.
        real = os.path.realpath(folder)
        with self._lock:
            stream = self._streams.get(real)
            if stream and (stream.is_dead or stream.identity != _identity(real)):
                self._end(stream)
            if real not in self._streams:
                self._streams[real] = _Stream(self._observer, real)
            watch = _ObserverWatch(self._streams[real], folder, on_change, self._cancel)
            watch.stream.watches |= {watch}
        return watch

    def stop(self) -> None:
        self._observer.stop()

    def _cancel(self, watch: "_ObserverWatch") -> None:
        with self._lock:
            stream = watch.stream
            stream.watches -= {watch}
            if not stream.watches and self._streams.get(stream.folder) is stream:
                self._end(stream)

    def _end(self, stream: "_Stream") -> None:
        del self._streams[stream.folder]
        stream.is_dead = True
        with contextlib.suppress(KeyError, OSError):
            self._observer.unschedule(stream.scheduled)
        for watch in stream.watches:
            watch.on_change(watch.folder, True)


class _Stream:
    def __init__(self, observer: Any, folder: str) -> None:
        self.folder = folder
        self.identity = _identity(folder)
        self.is_dead = False
        self.watches: frozenset[_ObserverWatch] = frozenset()
        self._subfolders = _subfolders_of(folder)
        try:
            self.scheduled = observer.schedule(self, folder)
        except RuntimeError as error:
            raise OSError(errno.EAGAIN, str(error)) from error

    def dispatch(self, event: Any) -> None:
        if event.event_type in ("opened", "closed_no_write"):
            return
        if event.is_directory and event.event_type == "modified":
            # This is all that watchdog lets through from FSEvents when a subfolder comes or goes.
            was, self._subfolders = self._subfolders, _subfolders_of(self.folder)
            names = {name for name, _ in was ^ self._subfolders}
        else:
            paths = filter(None, (event.src_path, event.dest_path))
            names = {os.path.relpath(path, self.folder) for path in paths}
            self.is_dead |= event.event_type == "deleted" and names == {"."}
        for watch in self.watches:
            for name in names:
                watch.on_change(watch.folder if name == "." else os.path.join(watch.folder, name), event.is_directory)


def _subfolders_of(folder: str) -> set[tuple[str, int]]:
    try:
        return {(entry.name, entry.inode()) for entry in entries_of(folder) if entry.is_dir(follow_symlinks=False)}
    except OSError:
        return set()


@dataclass(eq=False)
class _ObserverWatch:
    stream: _Stream
    folder: str
    on_change: OnChange
    _cancel: Callable[["_ObserverWatch"], None]

    @property
    def is_dead(self) -> bool:
        return self.stream.is_dead

    def cancel(self) -> None:
        self._cancel(self)
