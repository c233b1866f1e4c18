"""Among many workspaces, the healthy ones take turns at their scheduled checks, so that idling costs what a few do.

File events reach them as ever, so no repair is slower.
"""

import collections

from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.model.report import Report
from healthd.probes.files import signature
from healthd.system import clock
from healthd.system.events.watches import passed_over
from healthd.workspace.scope import Scope

CROWD = 20
_ROUND_SECONDS = 60
_CHECKED_A_ROUND, _SEARCHED_A_ROUND = 1, 10
_HEARD_BY_NO_EVENT = frozenset({"memory", "services", "databases"})
_OWN_REPORTS_SECONDS = 10


class Rounds(Service):
    name = "rounds"

    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        self._resting: dict[ScopeWorker, float] = {}
        """When each last had its turn. The dict is replaced, and only its values change."""
        self._stirred: set[ScopeWorker] = set()
        self._to_search: collections.deque[ScopeWorker] = collections.deque()

    def start(self) -> None:
        """There is nothing to do until some workspace rests."""

    def mend(self) -> None:
        workers, was = self.supervisor.workers, self._resting
        resting = filter(_may_rest, workers.values()) if len(workers) > CROWD else ()
        self._resting = {one: was.get(one) or clock.now() for one in resting}
        for key, one in workers.items():
            if one in self._resting or one in was:
                self.supervisor.schedule.set(key, {} if one in self._resting else one.periodic_jobs())
        if bool(was) != bool(self._resting):
            self.work_every(_ROUND_SECONDS if self._resting else None)

    def hear(self, scope_worker: ScopeWorker, report: Report) -> None:
        if clock.now() - self._resting.get(scope_worker, clock.now()) > _OWN_REPORTS_SECONDS:
            self._stirred.add(scope_worker)

    def work(self) -> None:
        resting = self._resting
        due, self._stirred = self._stirred, set()
        due.update(sorted(resting, key=resting.__getitem__)[:_CHECKED_A_ROUND])
        self._to_search = self._to_search or collections.deque(resting)
        searched = [self._to_search.popleft() for _ in range(min(_SEARCHED_A_ROUND, len(self._to_search)))]
        unwatched = passed_over(self.supervisor.source)
        due.update(one for one in searched if one in resting and _has_changed(one.scope, unwatched))
        for one in due & resting.keys():
            resting[one] = clock.now()
            one.run_checks(one.guard.runner.checks())


def _has_changed(scope: Scope, unwatched: set[str]) -> bool:
    """In a way that no event tells of."""
    files = (path for path in scope.inventory.resources if path.rpartition("/")[0] in unwatched)
    return any(scope.healthy.get(path, (None,))[0] != signature(path) for path in files) or scope.inventory.is_stale()


def _may_rest(worker: ScopeWorker) -> bool:
    scope, report = worker.scope, worker.report
    if scope.is_home or worker.is_polling or not worker.is_ready or report is None or report.status != "healthy":
        return False
    has_own_interval = any(one.interval for one in scope.settings.checks.values())
    return not has_own_interval and _HEARD_BY_NO_EVENT.isdisjoint(worker.guard.runner.areas.copy())
