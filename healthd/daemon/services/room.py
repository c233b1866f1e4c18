"""Notice soon when a disk fills or frees up, or the store moves. No file event tells of that."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import cast

from healthd.checks import disk, growth
from healthd.daemon.fleet import Fleet
from healthd.daemon.keeper import Keeper
from healthd.daemon.lane import Lane
from healthd.daemon.services import Service
from healthd.probes.disks import Usage, usage
from healthd.settings.sections.disk import DiskSettings
from healthd.store.failover import Level

_EVERY_SECONDS, _IN_TROUBLE_SECONDS = 15, 1


class _Lookout:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._store_was = fleet.store.db.level, fleet.store.db.epoch
        self.lane = Lane(self._look)

    def _look(self) -> None:
        db = self._fleet.store.db
        db.refresh()
        has_moved, self._store_was = (db.level, db.epoch) != self._store_was, (db.level, db.epoch)
        read = functools.cache(usage)
        is_in_trouble = db.level is not Level.HOME
        for keeper in self._fleet.keepers.values():
            with contextlib.suppress(OSError):
                seen, now = _conditions(keeper, read)
                if has_moved or seen != now:
                    keeper.look_at_everything()
                    keeper.run_checks({growth.CHECK}.intersection(keeper.guard.runner.checks()))
                is_in_trouble |= any(read(mount).is_full for mount in now)
        if is_in_trouble:
            self.lane.due_in(_IN_TROUBLE_SECONDS)


def _conditions(keeper: Keeper, read: Callable[[Path], Usage]) -> tuple[dict[Path, object], dict[Path, object]]:
    """Of its disks: as its check last saw them, and now."""
    scope = keeper.guard.scope
    seen = cast(dict[Path, object], scope.memo.get(disk.SEEN, {})) if disk.CHECK.is_enabled(scope.settings) else {}
    return seen, {mount: disk.condition(read(mount), scope.settings[DiskSettings]) for mount in seen}


def _start(fleet: Fleet) -> Callable[[], None]:
    fleet.store.db.may_use_memory = True
    lane = _Lookout(fleet).lane
    fleet.schedule.set(__name__, {_EVERY_SECONDS: lambda: lane.due_in(0)})
    lane.due_in(0)
    return lane.stop


SERVICE = Service("room", _start)
