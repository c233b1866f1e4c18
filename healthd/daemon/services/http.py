"""Serve HTTP, and keep its socket in place."""

import atexit
import functools
from collections.abc import Callable

from healthd.daemon.fleet import Fleet
from healthd.daemon.lane import Lane
from healthd.daemon.services import Service
from healthd.daemon.watching import Watches
from healthd.settings.sections.http import HttpSettings
from healthd.web.host import Host, Kept
from healthd.web.server import Server

# Whoever is deleting the state directory should be able to finish.
_MEND_DELAY = 0.3
_MEND_EVERY_SECONDS, _MEND_WITHOUT_EVENTS = 60, 2


@functools.cache
def _server(fleet: Fleet) -> Server:
    """It outlives a reload, which therefore drops no client and no open page."""
    server = Server(
        Host(fleet.store, lambda: {key: Kept(one.guard.scope, one.report) for key, one in fleet.keepers.items()})
    )
    atexit.register(server.close)
    return server


def _start(fleet: Fleet) -> Callable[[], None]:
    server = _server(fleet)
    own_files = {str(fleet.store.home), str(server.path), str(server.keys.file)}

    def mend() -> None:
        if not lane.is_stopped:
            server.mend()
            watches.cover([str(fleet.store.home)])

    def on_change(path: str, _is_folder: bool) -> None:
        if path in own_files:
            lane.due_in(_MEND_DELAY)

    def stop() -> None:
        lane.stop()
        watches.cover(())

    lane = Lane(lambda: fleet.on_main_thread(mend))
    watches = Watches(fleet.source, on_change, content=False)
    server.configure(fleet.settings[HttpSettings])
    mend()
    every = _MEND_EVERY_SECONDS if watches.is_complete else _MEND_WITHOUT_EVENTS
    fleet.schedule.set(__name__, {every: lambda: fleet.on_main_thread(mend)})
    return stop


SERVICE = Service("HTTP", _start)
