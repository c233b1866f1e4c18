"""Sample each disk the more often the sooner it could fill, and tell the scope workers when its forecast changes."""

import contextlib
import os

from healthd.checks.forecast import check_forecast
from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.services import Service
from healthd.learning.samples import DISK_FREE, add_sample, forecast

_SHORTEST_SECONDS, _LONGEST_SECONDS = 1, 60
_FAST_WRITER_BYTES_A_SECOND = 500 * 2**20


class Forecasts(Service):
    name = "forecasts"

    def start(self) -> None:
        self._last: dict[ScopeWorker, tuple[int, bool]] = {}
        self.work_now()

    def work(self) -> None:
        seconds = _LONGEST_SECONDS if self.supervisor.workers and self.supervisor.is_ready else _SHORTEST_SECONDS
        guarded = set(self.supervisor.workers.values())
        self._last = {one: last for one, last in self._last.items() if one in guarded}
        for workers in self._by_disk():
            with contextlib.suppress(OSError):
                seconds = min(seconds, self._sample(workers) // _FAST_WRITER_BYTES_A_SECOND)
        self.work_every(max(_SHORTEST_SECONDS, seconds))

    def _sample(self, workers: list[ScopeWorker]) -> int:
        """Returns the free bytes."""
        root = workers[0].scope.root
        disk = os.statvfs(root)
        free = disk.f_bavail * disk.f_frsize
        was_free, was_filling = self._last.get(workers[0], (None, False))
        if free != was_free or was_filling or free > _FAST_WRITER_BYTES_A_SECOND:
            is_filling = forecast(add_sample(self.supervisor.store, root, DISK_FREE, free)) is not None
            self._last[workers[0]] = (free, is_filling)
            for scope_worker in workers if is_filling != was_filling else ():
                scope_worker.run_checks([check_forecast])
        return free

    def _by_disk(self) -> list[list[ScopeWorker]]:
        disks: dict[int, list[ScopeWorker]] = {}
        for scope_worker in self.supervisor.workers.values():
            with contextlib.suppress(OSError):
                if check_forecast.is_enabled(scope_worker.scope.settings):
                    disks.setdefault(os.stat(scope_worker.scope.root).st_dev, []).append(scope_worker)
        return list(disks.values())
