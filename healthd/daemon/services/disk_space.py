"""Notice soon when a disk fills or frees up, or the store moves. No file event tells of that."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path

from healthd.checks import disk, growth
from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.probes.disks import Usage, usage
from healthd.store.failover import Level

_EVERY_SECONDS, _IN_TROUBLE_SECONDS = 15, 1


class _DiskMonitor:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._store_was = supervisor.store.db.level, supervisor.store.db.epoch
        self.worker = DebouncedWorker(self._look)

    def _look(self) -> None:
        db = self._supervisor.store.db
        db.refresh()
        has_moved, self._store_was = (db.level, db.epoch) != self._store_was, (db.level, db.epoch)
        read = functools.cache(usage)
        is_in_trouble = db.level is not Level.HOME
        for scope_worker in self._supervisor.workers.values():
            with contextlib.suppress(OSError):
                seen, now = _conditions(scope_worker, read)
                if has_moved or seen != now:
                    scope_worker.look_at_everything()
                    scope_worker.run_checks({growth.CHECK}.intersection(scope_worker.guard.runner.checks()))
                is_in_trouble |= any(read(mount).is_full for mount in now)
        if is_in_trouble:
            self.worker.due_in(_IN_TROUBLE_SECONDS)


def _conditions(
    scope_worker: ScopeWorker, read: Callable[[Path], Usage]
) -> tuple[dict[Path, object], dict[Path, object]]:
    """Of its disks: as its check last saw them, and now."""
    scope = scope_worker.guard.scope
    seen = disk.SEEN[scope] if disk.CHECK.is_enabled(scope.settings) else {}
    return seen, {mount: disk.condition(read(mount), scope.settings.disk) for mount in seen}


def _start(supervisor: Supervisor) -> Callable[[], None]:
    supervisor.store.db.may_use_memory = True
    worker = _DiskMonitor(supervisor).worker
    supervisor.schedule.set(__name__, {_EVERY_SECONDS: lambda: worker.due_in(0)})
    worker.due_in(0)
    return worker.stop


SERVICE = Service("room", _start)
