"""Replay memory queues as soon as their servers are back, and keep the memory findings up to date."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

from healthd.checks.memory import MEMORY
from healthd.daemon.fleet import Fleet
from healthd.daemon.lane import Lane
from healthd.daemon.services import Service
from healthd.daemon.watching import Watches
from healthd.store.board import scope_id

_LOOK_EVERY_SECONDS = 30
_POKE_DELAY = 0.1
_FIRST_PAUSE, _LONGEST_PAUSE_FOR_A_URL, _LONGEST_PAUSE = 1.0, 5.0, 30.0
_log = logging.getLogger(__name__)


class _Replaying:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._lane = Lane(self._pass)
        self._signals = Watches(fleet.source, self._on_poke)
        self._poked: set[str] = set()
        self._retries: dict[str, tuple[float, float]] = {}
        """For each queue that waits: when to try again, and the pause before that."""

    def look(self) -> None:
        self._signals.cover([str(self._fleet.store.board.signals)])
        if os.path.isdir(self._fleet.store.home / "memory"):
            self._lane.due_in(0)

    def stop(self) -> None:
        self._lane.stop()
        self._signals.cover(())

    def _on_poke(self, path: str, is_folder: bool) -> None:
        """Trust, safe mode, a queue or a server's health may have changed."""
        if is_folder:
            self._fleet.on_main_thread(self.look)
        else:
            self._poked.add(os.path.basename(path))
            self._lane.due_in(_POKE_DELAY)

    def _pass(self) -> None:
        poked, self._poked = self._poked, set()
        changed: set[Path] = set()
        if os.path.isdir(self._fleet.store.home / "memory"):
            from healthd.memory.backlog import tally
            from healthd.memory.folder import keys_in

            home = self._fleet.store.home
            for key in keys_in(home):
                workspaces = list(map(Path, tally(home, key).by_workspace))
                if workspaces and self._replay(key, workspaces, is_poked=bool(poked & set(map(scope_id, workspaces)))):
                    changed.update(workspaces)
                elif not workspaces and key in self._retries:
                    del self._retries[key]
                    changed.update(self._fleet.keepers)
        for root, keeper in self._fleet.keepers.items():
            is_concerned = root in changed or scope_id(root) in poked or (changed and keeper.guard.scope.is_home)
            if is_concerned and keeper.is_ready and MEMORY in keeper.guard.examination.checks():
                keeper.run_checks([MEMORY])

    def _replay(self, key: str, workspaces: list[Path], *, is_poked: bool) -> bool:
        """Returns whether there is news."""
        from healthd.app.memory import replay_unattended

        due, pause = self._retries.get(key, (0.0, 0.0))
        if time.monotonic() < due and not is_poked:
            self._lane.due_in(due - time.monotonic())
            return False
        server, delivery = replay_unattended(self._fleet.store, key, workspaces)
        if delivery.delivered:
            _log.info("Delivered %d queued writes to the memory server %s.", delivery.delivered, server and server.name)
        if delivery.problem:
            longest = _LONGEST_PAUSE_FOR_A_URL if server and server.target.url else _LONGEST_PAUSE
            longer = _FIRST_PAUSE if is_poked else min(longest, max(_FIRST_PAUSE, pause * 2))
            self._retries[key] = time.monotonic() + longer, longer
            self._lane.due_in(longer)
        else:
            self._retries.pop(key, None)
        return not pause or not delivery.problem or bool(delivery.delivered)


def _start(fleet: Fleet) -> Callable[[], None]:
    replaying = _Replaying(fleet)
    replaying.look()
    fleet.schedule.set(__name__, {_LOOK_EVERY_SECONDS: lambda: fleet.on_main_thread(replaying.look)})
    return replaying.stop


SERVICE = Service("memory", _start)
