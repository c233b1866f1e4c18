"""Sample each disk the more often the sooner it could fill, and tell the scope workers when its forecast changes."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

from healthd.checks.forecast import CHECK as DISK_FORECAST
from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.learning.exhaustion import forecast
from healthd.learning.samples import DISK_FREE, add_sample

_SHORTEST_SECONDS, _LONGEST_SECONDS = 1.0, 60.0
_FAST_WRITER_BYTES_A_SECOND = 500 * 2**20


class _Sampler:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._workers: dict[Path, ScopeWorker] = {}
        self._disks: list[list[ScopeWorker]] = []
        self._grouped_at = 0.0
        self._last: dict[ScopeWorker, tuple[int, bool]] = {}
        self.worker = DebouncedWorker(self._sample_all)

    def _sample_all(self) -> None:
        waits = [_LONGEST_SECONDS if self._supervisor.workers and self._supervisor.is_ready else _SHORTEST_SECONDS]
        for workers in self._by_disk():
            with contextlib.suppress(OSError):
                waits.append(self._sample(workers) / _FAST_WRITER_BYTES_A_SECOND)
        self.worker.due_in(max(_SHORTEST_SECONDS, min(waits)))

    def _sample(self, workers: list[ScopeWorker]) -> int:
        """Returns the free bytes."""
        root = workers[0].guard.scope.root
        disk = os.statvfs(root)
        free = disk.f_bavail * disk.f_frsize
        was_free, was_filling = self._last.get(workers[0], (None, False))
        if free != was_free or was_filling or free > _FAST_WRITER_BYTES_A_SECOND:
            is_filling = forecast(add_sample(self._supervisor.store, root, DISK_FREE, free)) is not None
            self._last[workers[0]] = (free, is_filling)
            for scope_worker in workers if is_filling != was_filling else ():
                scope_worker.run_checks([DISK_FORECAST])
        return free

    def _by_disk(self) -> list[list[ScopeWorker]]:
        workers = self._supervisor.workers
        if workers != self._workers or time.monotonic() - self._grouped_at > _LONGEST_SECONDS:
            disks: dict[int, list[ScopeWorker]] = {}
            for scope_worker in workers.values():
                with contextlib.suppress(OSError):
                    if DISK_FORECAST.is_enabled(scope_worker.guard.scope.settings):
                        disks.setdefault(os.stat(scope_worker.guard.scope.root).st_dev, []).append(scope_worker)
            self._workers, self._disks, self._grouped_at = {**workers}, list(disks.values()), time.monotonic()
            self._last = {
                scope_worker: last for scope_worker, last in self._last.items() if scope_worker in workers.values()
            }
        return self._disks


def _start(supervisor: Supervisor) -> Callable[[], None]:
    worker = _Sampler(supervisor).worker
    worker.due_in(0)
    return worker.stop


SERVICE = Service("forecasts", _start)
