"""Notice soon when a disk fills or frees up, or the store moves. No file event tells of that."""

import contextlib
import functools

from healthd.checks import disk, growth
from healthd.daemon.services import Service
from healthd.probes.disks import usage
from healthd.store import Level

_EVERY_SECONDS, _IN_TROUBLE_SECONDS = 15, 1


class DiskSpace(Service):
    name = "room"

    def start(self) -> None:
        db = self.supervisor.store.db
        db.may_use_memory = True
        self._store_was = db.level, db.epoch
        self.work_every(_EVERY_SECONDS)
        self.work_now()

    def work(self) -> None:
        db = self.supervisor.store.db
        db.refresh()
        has_moved, self._store_was = (db.level, db.epoch) != self._store_was, (db.level, db.epoch)
        read = functools.cache(usage)
        is_in_trouble = db.level is not Level.HOME
        for scope_worker in self.supervisor.workers.values():
            scope = scope_worker.scope
            seen = disk.SEEN[scope] if disk.check_disk.is_enabled(scope.settings) else {}
            with contextlib.suppress(OSError):
                now = {mount: disk.condition(read(mount), scope.settings.disk) for mount in seen}
                if has_moved or seen != now:
                    scope_worker.look_at_everything()
                    scope_worker.run_checks({growth.check_growth}.intersection(scope_worker.guard.runner.checks()))
                is_in_trouble |= any(read(mount).is_full for mount in now)
        self.work_every(_IN_TROUBLE_SECONDS if is_in_trouble else _EVERY_SECONDS)
