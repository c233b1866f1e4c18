"""Write what a pass found into the store: copies of the healthy files, in few transactions, and the outline.

The outline is which files are gone and which folders are links. From it the history can tell how the tree stood.
"""

import contextlib
import functools
import os
import time
import weakref
from pathlib import Path

from healthd.checks.integrity.case import Case
from healthd.checks.integrity.wipes import before_shrinking
from healthd.probes.files import answers, exists, is_within, signature_of
from healthd.store import Label, StoreError
from healthd.store.thinning import thin
from healthd.workspace.inventory import Inventory
from healthd.workspace.losses import Comparison
from healthd.workspace.scope import Scope

_BATCH_BYTES = 2**20
_BATCH_FILES = 500
# File times are coarse: a second write within this long might leave the signature as it was.
_SETTLED_NS = 50_000_000
_END_WITH_HEALTH = (Label.ACCEPTED, Label.UNDONE, Label.RENAMED, Label.SPARE, Label.BREAKER)
_MOST_OF_A_BUSY_FILE = 12
_BUSY_KEEPS_ONE_EVERY_SECONDS = 3600
_RECORDED: weakref.WeakSet[Inventory] = weakref.WeakSet()


class Recorder:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._waiting: list[tuple[Case, bool]] = []
        self._bytes = 0
        self._real_folder = functools.cache(os.path.realpath)

    def healthy(self, case: Case) -> None:
        if _is_recorded(case) and not case.marks.keys() & _END_WITH_HEALTH:
            self._remember(case)
        else:
            self._add(case, good=True)

    def suspect(self, case: Case) -> None:
        newest = self._scope.store.versions.of(case.resource.path)[:1]
        is_of_an_earlier_wipe = bool(newest and case.good and newest[0].seen_at <= case.good.seen_at)
        if not newest or newest[0].sha != case.state.sha or is_of_an_earlier_wipe:
            self._add(case, good=False)

    def demote(self, case: Case) -> None:
        """The last good copy turns out to be refused: its agent has now been asked, or was upgraded."""
        with contextlib.suppress(StoreError):
            self._scope.store.versions.demote(case.resource.path, case.state.sha)

    def flush(self) -> None:
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        if not waiting:
            return
        # The store reports its own trouble. What it missed is not remembered, so the next pass tries again.
        with contextlib.suppress(StoreError):
            with self._scope.store.db.transaction():
                for case, good in waiting:
                    self._write(case, good)
            for case, good in waiting:
                if good:
                    self._remember(case)

    def _add(self, case: Case, *, good: bool) -> None:
        self._waiting.append((case, good))
        self._bytes += len(case.state.data)
        if self._bytes > _BATCH_BYTES or len(self._waiting) >= _BATCH_FILES:
            self.flush()

    def _write(self, case: Case, good: bool) -> None:
        scope, path = self._scope, case.resource.path
        store = scope.store
        if not (good and _is_recorded(case)):
            copy = scope.may_copy(self._real_path(case))
            store.versions.add(scope.key, path, case.state, case.git_oid, good=good, copy=copy)
            # Another process may have recorded a busy file since `case.good` was read.
            if case.good and (case.good.sha != case.state.sha or case.resource.traits.busy):
                _thin(case)
        for label in case.marks.keys() & _END_WITH_HEALTH if good else ():
            store.marks.clear(path, label, case.marks[label])
            if label is Label.BREAKER:
                store.marks.put(scope.key, path, Label.RESET)

    def _remember(self, case: Case) -> None:
        if abs(time.time_ns() - case.state.ctime_ns) > _SETTLED_NS and Label.CAVEAT not in case.marks:
            self._scope.healthy[str(case.resource.path)] = (signature_of(case.state), case.git_oid)

    def _real_path(self, case: Case) -> str:
        if case.state.link is not None:
            return os.path.realpath(case.resource.path)
        folder, name = os.path.split(case.resource.path)
        return os.path.join(self._real_folder(folder), name)


def _is_recorded(case: Case) -> bool:
    if case.resource.traits.secret:
        return True
    return case.good is not None and case.good.sha == case.state.sha and case.good.describes(case.state, case.git_oid)


def _thin(case: Case) -> None:
    """Keep the history small once it has a new version, without letting churn push out the copy that matters."""
    keep, peak = case.scope.settings.history.max_versions, before_shrinking(case)
    if case.resource.traits.busy:
        keep = min(keep, _MOST_OF_A_BUSY_FILE)
        _drop_superseded(case, peak)
    thin(case.scope.store, case.resource.path, keep * 2 if peak else keep)


def _drop_superseded(case: Case, peak: int | None) -> None:
    """A busy file's version replaces the one before it, unless that was the last to hold some server or project."""
    versions = case.scope.store.versions
    history = versions.of(case.resource.path)
    if len(history) < 3:
        return
    newest, previous, older = history[:3]
    if previous.good:
        if not newest.good or previous.id == peak or previous.at - older.at > _BUSY_KEEPS_ONE_EVERY_SECONDS:
            return
        comparison = Comparison.of(case.resource, versions.read(previous.sha) or b"", case.state.data)
        if comparison and comparison.lost_an_entry():
            return
    elif older.good:
        # The wipe as it was first seen.
        return
    versions.drop(previous.id, previous.sha)


def record_outline(scope: Scope, is_gone: dict[str, bool]) -> None:
    """`is_gone` has the files with a history that a pass has just looked at."""
    inventory = scope.inventory
    # The store reports its own trouble, and the next pass tries again.
    with contextlib.suppress(StoreError):
        if inventory not in _RECORDED:
            # A file that was deleted on purpose is no longer checked, so no pass tells that it is gone.
            known = map(str, scope.store.versions.paths_in(scope.key))
            is_gone = is_gone | {path: not exists(path) for path in known if path not in inventory.resources}
            _record_links(scope, inventory)
        _record_deletions(scope, is_gone)
        _RECORDED.add(inventory)


def _record_links(scope: Scope, inventory: Inventory) -> None:
    links = {}
    for folder in (inventory.folders | inventory.links) - {str(scope.root)}:
        with contextlib.suppress(OSError):
            if (scope.is_home or is_within(folder, scope.root)) and answers(folder):
                links[Path(folder)] = os.readlink(folder)
    scope.store.folder_links.record(scope.key, links)


def _record_deletions(scope: Scope, is_gone: dict[str, bool]) -> None:
    deletions = scope.store.deletions
    known = deletions.lasting(scope.key) if is_gone else set()
    if news := [path for path, gone in is_gone.items() if gone != (path in known)]:
        with scope.store.db.transaction():
            for path in news:
                if is_gone[path]:
                    deletions.begin(scope.key, Path(path))
                else:
                    deletions.end(Path(path))
