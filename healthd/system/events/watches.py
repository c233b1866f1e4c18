"""Keep watches on folders as they come, go and are replaced."""

import os
from collections.abc import Iterable

from healthd.system.deadline import status_of
from healthd.system.events import Events, OnChange, Source, Watch


class Watches:
    """The watches of one party, kept in step with the folders as they come, go and are replaced."""

    def __init__(self, source: Source | None, on_change: OnChange, events: Events = "all") -> None:
        self._source = source
        self._on_change = on_change
        self._events = events
        self._watches: dict[str, tuple[tuple[int, int], Watch]] = {}
        self._awaited: frozenset[str] = frozenset()
        """Missing folders, and those above them, whose arrival calls for another `cover`."""
        self.is_complete = source is not None

    def cover(self, folders: Iterable[str]) -> bool:
        """Returns whether any watch is new."""
        wanted: dict[str, tuple[int, int]] = {}
        awaited = set()
        for folder in folders:
            while folder not in wanted and folder not in awaited:
                if identity := identity_of(folder):
                    wanted[folder] = identity
                else:
                    awaited.add(folder)
                    folder = os.path.dirname(folder)
        self._awaited = frozenset(awaited)
        for folder, (identity, watch) in list(self._watches.items()):
            if watch.is_dead or wanted.get(folder) != identity:
                self._watches.pop(folder)[1].cancel()
        if self._source is None:
            return False
        had, complete = len(self._watches), True
        for folder in wanted.keys() - self._watches.keys():
            try:
                self._watches[folder] = wanted[folder], self._source.watch(folder, self._on_change, self._events)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            except OSError:
                complete = False
                break
        self.is_complete = complete
        return len(self._watches) > had

    def __contains__(self, folder: str) -> bool:
        return folder in self._watches or folder in self._awaited


def identity_of(folder: str) -> tuple[int, int] | None:
    """What tells a folder from a later one of the same name. None if there is no folder."""
    try:
        status = status_of(f"{folder}/.")
    except OSError:
        return None
    return status.st_dev, status.st_ino
