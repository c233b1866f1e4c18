"""Keep watches on folders as they come, go and are replaced."""

import collections
import os
import threading
import time
import weakref
from collections.abc import Collection, Iterable, Mapping

from healthd.system.deadline import status_of
from healthd.system.events import Events, OnChange, Source, Watch
from healthd.system.events.budget import Budget

GLANCE_SECONDS = 3.0
_GLANCED_AT_ONCE = 250
_BUDGETS: weakref.WeakKeyDictionary[Source, Budget] = weakref.WeakKeyDictionary()
_Identity = tuple[int, int]


class Watches:
    """The watches of one party, kept in step with the folders as they come, go and are replaced."""

    def __init__(self, source: Source | None, on_change: OnChange, events: Events = "all") -> None:
        self._source = source
        self._on_change = on_change
        self._events = events
        self._watches: dict[str, tuple[_Identity, Watch]] = {}
        self._awaited: frozenset[str] = frozenset()
        """Missing folders, and those above them, whose arrival calls for another `cover`."""
        self._wanted: list[tuple[str, _Identity]] = []
        """The most important first."""
        self._budget: Budget | None = None
        self._has_new = False
        self._expected: Collection[str] = ()
        self._glancing: threading.Thread | None = None
        self.is_complete = source is not None

    def cover(
        self, folders: Iterable[str], ranks: Mapping[str, int] | None = None, expected: Collection[str] = ()
    ) -> bool:
        """Returns whether any watch is new.

        A folder with a rank above 0 is watched only while the source's budget lasts. `expected` are folders that may
        appear where nothing is watched: they are looked for every few seconds.
        """
        rank_of = (ranks or {}).get
        wanted: dict[str, _Identity] = {}
        awaited, by_rank = set(), collections.Counter[int]()
        for first in sorted(folders, key=lambda one: (rank_of(one, 0), len(one), one)):
            folder = first
            while folder not in wanted and folder not in awaited:
                if identity := identity_of(folder):
                    wanted[folder] = identity
                    by_rank[rank_of(first, 0)] += 1
                else:
                    awaited.add(folder)
                    folder = os.path.dirname(folder)
        self._awaited, self._has_new = frozenset(awaited), False
        if self._source is None:
            return False
        if ranks is not None:
            self._budget = _BUDGETS.setdefault(self._source, Budget())
        if self._budget is None:
            self._wanted = list(wanted.items())
            self._watch_first(len(wanted))
            return self._has_new
        with self._budget.lock:
            self._wanted, self._expected = list(wanted.items()), expected
            self._budget.claim(self, by_rank, self._watch_first)
            if expected and self._glancing is None:
                self._start_glancing(self._budget)
        return self._has_new

    def __contains__(self, folder: str) -> bool:
        return folder in self._watches or folder in self._awaited

    def _watch_first(self, count: int) -> None:
        wanted = dict(self._wanted[:count])
        if self._budget:
            self._budget.passed_over[self] = [folder for folder, _ in self._wanted[count:]]
        for folder, (identity, watch) in list(self._watches.items()):
            if watch.is_dead or wanted.get(folder) != identity:
                self._watches.pop(folder)[1].cancel()
        if self._source is None:
            return
        complete = True
        for folder in [one for one in wanted if one not in self._watches]:
            try:
                self._watches[folder] = wanted[folder], self._source.watch(folder, self._on_change, self._events)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            except OSError:
                complete = False
                break
            self._has_new = True
        self.is_complete = complete

    def _start_glancing(self, budget: Budget) -> None:
        self._glancing = threading.Thread(target=self._glance, args=(budget,), daemon=True)
        try:
            self._glancing.start()
        except RuntimeError:
            self._glancing = None

    def _glance(self, budget: Budget) -> None:
        while True:
            with budget.lock:
                if not (expected := list(self._expected)):
                    self._glancing = None
                    return
            for start in range(0, len(expected), _GLANCED_AT_ONCE):
                time.sleep(GLANCE_SECONDS)
                for folder in expected[start : start + _GLANCED_AT_ONCE]:
                    if folder in self._expected and identity_of(folder):
                        self._on_change(folder, True)


def passed_over(source: Source | None) -> set[str]:
    """The folders for which its budget has no watch."""
    budget = _BUDGETS.get(source) if source else None
    return {folder for some in budget.passed_over.copy().values() for folder in some} if budget else set()


def identity_of(folder: str) -> _Identity | None:
    """What tells a folder from a later one of the same name. None if there is no folder."""
    try:
        status = status_of(f"{folder}/.")
    except OSError:
        return None
    return status.st_dev, status.st_ino
