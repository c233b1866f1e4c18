"""Events from watchdog's public Observer, which is FSEvents on macOS."""

import contextlib
import errno
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from watchdog import observers

from healthd.system.deadline import entries_of
from healthd.system.events import Events, OnChange, Watch
from healthd.system.events.watches import identity_of


class ObserverSource:
    """The parties to a folder share one stream, whose threads end with the last."""

    is_ordered = False

    def __init__(self) -> None:
        self._observer: Any = observers.Observer()
        self._observer.start()
        self._lock = threading.Lock()
        self._streams: dict[str, _Stream] = {}

    def watch(self, folder: str, on_change: OnChange, events: Events) -> Watch:
        # FSEvents tells of real paths, whatever name the folder was given.
        real = os.path.realpath(folder)
        with self._lock:
            stream = self._streams.get(real)
            if stream and (stream.is_dead or stream.identity != identity_of(real)):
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
        self.identity = identity_of(folder)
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
