"""Sample each disk the more often the sooner it could fill, and tell the keepers when its forecast changes."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

from healthd.checks.risks import DISK_FORECAST
from healthd.daemon.fleet import Fleet
from healthd.daemon.keeper import Keeper
from healthd.daemon.lane import Lane
from healthd.daemon.services import Service
from healthd.learning.exhaustion import forecast
from healthd.learning.samples import DISK_FREE, add_sample

_SHORTEST_SECONDS, _LONGEST_SECONDS = 1.0, 60.0
_FAST_WRITER_BYTES_A_SECOND = 500 * 2**20


class _Sampler:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._keepers: dict[Path, Keeper] = {}
        self._disks: list[list[Keeper]] = []
        self._grouped_at = 0.0
        self._last: dict[Keeper, tuple[int, bool]] = {}
        self.lane = Lane(self._sample_all)

    def _sample_all(self) -> None:
        waits = [_LONGEST_SECONDS if self._fleet.keepers and self._fleet.is_ready else _SHORTEST_SECONDS]
        for keepers in self._by_disk():
            with contextlib.suppress(OSError):
                waits.append(self._sample(keepers) / _FAST_WRITER_BYTES_A_SECOND)
        self.lane.due_in(max(_SHORTEST_SECONDS, min(waits)))

    def _sample(self, keepers: list[Keeper]) -> int:
        """Returns the free bytes."""
        root = keepers[0].guard.scope.root
        disk = os.statvfs(root)
        free = disk.f_bavail * disk.f_frsize
        was_free, was_filling = self._last.get(keepers[0], (None, False))
        if free != was_free or was_filling or free > _FAST_WRITER_BYTES_A_SECOND:
            is_filling = forecast(add_sample(self._fleet.store, root, DISK_FREE, free)) is not None
            self._last[keepers[0]] = (free, is_filling)
            for keeper in keepers if is_filling != was_filling else ():
                keeper.run_checks([DISK_FORECAST])
        return free

    def _by_disk(self) -> list[list[Keeper]]:
        keepers = self._fleet.keepers
        if keepers != self._keepers or time.monotonic() - self._grouped_at > _LONGEST_SECONDS:
            disks: dict[int, list[Keeper]] = {}
            for keeper in keepers.values():
                with contextlib.suppress(OSError):
                    if DISK_FORECAST.is_enabled(keeper.guard.scope.settings):
                        disks.setdefault(os.stat(keeper.guard.scope.root).st_dev, []).append(keeper)
            self._keepers, self._disks, self._grouped_at = {**keepers}, list(disks.values()), time.monotonic()
            self._last = {keeper: last for keeper, last in self._last.items() if keeper in keepers.values()}
        return self._disks


def _start(fleet: Fleet) -> Callable[[], None]:
    lane = _Sampler(fleet).lane
    lane.due_in(0)
    return lane.stop


SERVICE = Service("forecasts", _start)
