"""Events from watchdog's inotify layer, which is the one private interface that healthd uses.

Its public Observer would cost threads and an inotify instance for each folder, and delay moves by half a second. So
pyproject.toml pins watchdog tightly, and `Linux.event_source` falls back to the Observer if this layer has changed.
"""

import contextlib
import inspect
import itertools
import os
from typing import Any

from watchdog.observers.inotify_c import InotifyConstants as In
from watchdog.observers.inotify_c import InotifyFD

from healthd.system.events import Events, OnChange, Watch

_NAMES = In.IN_CREATE | In.IN_DELETE | In.IN_MOVE | In.IN_DELETE_SELF | In.IN_MOVE_SELF | In.IN_ONLYDIR
_CONTENT = In.IN_MODIFY | In.IN_ATTRIB | In.IN_CLOSE_WRITE
_MASKS: dict[Events, int] = {
    "all": _NAMES | _CONTENT,
    "names": _NAMES,
    "created": In.IN_CREATE,
    "moved away": In.IN_MOVED_FROM,
    "deleted": In.IN_DELETE,
}


class InotifySource:
    is_ordered = True

    def __init__(self) -> None:
        """Raises AttributeError or TypeError if the layer is not as this file knows it."""
        inspect.signature(InotifyFD.add_callback).bind(self, b"folder", _NAMES, self, 0)
        inspect.signature(InotifyFD.remove_callbacks).bind(self, [])
        self._inotify: Any = InotifyFD()
        self._inotify.start()
        self._ids = itertools.count()

    def watch(self, folder: str, on_change: OnChange, events: Events) -> Watch:
        return _InotifyWatch(self._inotify, next(self._ids), folder, _MASKS[events], on_change)

    def stop(self) -> None:
        self._inotify.stop()


class _InotifyWatch:
    def __init__(self, inotify: Any, number: int, folder: str, mask: int, on_change: OnChange) -> None:
        self.is_dead = False
        self._inotify = inotify
        self._folder = folder
        self._mask = mask
        self._on_change = on_change
        # Two parties may watch one folder, and the second must not narrow the first's events.
        self._key = (inotify.add_callback(os.fsencode(folder), mask | In.IN_MASK_ADD, self, number), number)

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
            self._on_change(os.path.join(self._folder, os.fsdecode(event.name)), bool(event.mask & In.IN_ISDIR))

    def on_watch_deleted(self, _descriptor: int) -> None:
        if not self.is_dead:
            self.is_dead = True
            self.on_queue_overflow()

    def on_queue_overflow(self) -> None:
        self._on_change(self._folder, True)

    def on_events_lost(self) -> None:
        """Follows every overflow, which has been told already."""
