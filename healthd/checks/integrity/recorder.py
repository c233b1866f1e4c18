"""Keep a copy of every file as it is seen. Copies are written in batches, since each write waits for the disk."""

import contextlib
import functools
import os
import time

from healthd.checks.integrity.busy import MOST_VERSIONS, ROUTINE, drop_superseded, is_routine
from healthd.checks.integrity.case import Case
from healthd.checks.integrity.wipes import before_shrinking
from healthd.model import FileState, Resource, Role
from healthd.probes.files import signature_of
from healthd.store import Label, StoreError
from healthd.store.thinning import thin
from healthd.store.versions import Sighting
from healthd.workspace.scope import Scope

# What a batch took stays resident, so the daemon's are small.
_BATCH_BYTES, _BATCH_FILES, _TIMES_IN_A_COMMAND = 2**19, 200, 16
# File times are coarse: a second write within this long might leave the signature as it was.
_SETTLED_NS = 50_000_000
_END_WITH_HEALTH = (Label.ACCEPTED, Label.UNDONE, Label.RENAMED, Label.SPARE, Label.BREAKER)


def stays_good(resource: Resource) -> bool:
    """Whether bytes that were a good copy once need never be judged again."""
    return resource.role is not Role.CONFIG and resource.traits.acceptance is None and not resource.rules


class Recorder:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._waiting: list[tuple[Case, bool]] = []
        self._new: list[Sighting] = []
        self._bytes = 0
        self._real_folder = functools.cache(os.path.realpath)

    def healthy(self, case: Case) -> None:
        if _is_recorded(case) and not _lacks_signature(case) and not case.marks.keys() & _END_WITH_HEALTH:
            self._remember(case)
        else:
            self._add(case, good=True)

    def new(self, path: str, state: FileState, git_oid: str | None) -> None:
        """The first version of a plain file, which has just been read and is good."""
        signature = signature_of(state) if abs(time.time_ns() - state.ctime_ns) > _SETTLED_NS else None
        self._new.append(Sighting(path, state, git_oid, True, self._may_copy(path, state), signature))
        self._count(state)

    def suspect(self, case: Case) -> None:
        newest = case.newest
        is_of_an_earlier_wipe = bool(newest and case.good and newest.seen_at <= case.good.seen_at)
        if not case.resource.traits.secret and not (newest and newest.holds(case.state) and not is_of_an_earlier_wipe):
            self._add(case, good=False)

    def demote(self, case: Case) -> None:
        """The last good copy turns out to be refused: its agent has now been asked, or was upgraded."""
        with contextlib.suppress(StoreError):
            self._scope.store.versions.demote(case.resource.path, case.state.sha)

    def flush(self) -> None:
        waiting, first, self._waiting, self._new, self._bytes = self._waiting, self._new, [], [], 0
        if not (waiting or first):
            return
        scope, store = self._scope, self._scope.store
        new = [(case, good) for case, good in waiting if not (good and _is_recorded(case))]
        known = [case for case, good in waiting if good and _is_recorded(case)]
        # The store reports its own trouble. What it missed is not remembered, so the next pass tries again.
        with contextlib.suppress(StoreError):
            with store.db.transaction():
                store.versions.add_all(scope.key, [*first, *(self._sighting(case, good) for case, good in new)])
                store.versions.sign(
                    (signature_of(case.state), case.good.id) for case in known if case.good and _lacks_signature(case)
                )
                for case, _ in new:
                    # Another process may have recorded a busy file since its newest version was read.
                    if case.newest and (not case.newest.holds(case.state) or case.resource.traits.busy):
                        _thin(case)
                for case, good in waiting:
                    if good and case.marks:
                        self._end_marks(case)
            for case, good in waiting:
                if good:
                    self._remember(case)
            scope.healthy.update({one.path: (one.signature, one.git_oid) for one in first if one.signature})

    def _add(self, case: Case, *, good: bool) -> None:
        self._waiting.append((case, good))
        self._count(case.state)

    def _count(self, state: FileState) -> None:
        self._bytes += len(state.data)
        times = _TIMES_IN_A_COMMAND if self._scope.store.db.may_use_much_memory else 1
        if self._bytes > times * _BATCH_BYTES or len(self._waiting) + len(self._new) >= times * _BATCH_FILES:
            self.flush()

    def _may_copy(self, path: str, state: FileState) -> bool:
        folder, _, name = path.rpartition("/")
        real = f"{self._real_folder(folder)}/{name}" if state.link is None else os.path.realpath(path)
        return self._scope.may_copy(real)

    def _sighting(self, case: Case, good: bool) -> Sighting:
        path, state = str(case.resource.path), case.state
        signature = signature_of(state) if good and _is_settled(case) else None
        copy = self._may_copy(path, state)
        if copy and case.rewrite:
            case.rewrite.keep(self._scope)
        return Sighting(path, state, case.git_oid, good, copy and not case.rewrite, signature)

    def _end_marks(self, case: Case) -> None:
        marks, path = self._scope.store.marks, case.resource.path
        for label in case.marks.keys() & _END_WITH_HEALTH:
            marks.clear(path, label, case.marks[label])
            if label is Label.BREAKER:
                marks.put(self._scope.key, path, Label.RESET)

    def _remember(self, case: Case) -> None:
        if case.rewrite:
            case.rewrite.hold(self._scope)
            if is_routine(case):
                ROUTINE[self._scope].add(str(case.resource.path))
        if _is_settled(case) and Label.CAVEAT not in case.marks:
            self._scope.healthy[str(case.resource.path)] = (signature_of(case.state), case.git_oid)


def _is_settled(case: Case) -> bool:
    return abs(case.read_at_ns - case.state.ctime_ns) > _SETTLED_NS


def _is_recorded(case: Case) -> bool:
    if case.resource.traits.secret:
        return True
    good, state = case.good, case.state
    return good is not None and good == case.newest and good.sha == state.sha and good.describes(state, case.git_oid)


def _lacks_signature(case: Case) -> bool:
    is_of_use = case.good is not None and stays_good(case.resource) and _is_settled(case)
    return is_of_use and case.good is not None and case.good.signature != signature_of(case.state)


def _thin(case: Case) -> None:
    """Keep the history small once it has a new version, without letting churn push out the copy that matters."""
    keep, peak = case.scope.settings.history.max_versions, before_shrinking(case)
    if case.resource.traits.busy:
        keep = min(keep, MOST_VERSIONS)
        drop_superseded(case, peak)
    thin(case.scope.store, case.resource.path, keep * 2 if peak else keep)
