"""Serve HTTP, and keep its socket in place."""

import atexit
import functools
from collections.abc import Callable

from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.system.events.watches import Watches
from healthd.web.daemon_view import DaemonView, ScopeState
from healthd.web.server import Server

# Whoever is deleting the state directory should be able to finish.
_MEND_DELAY = 0.3
_MEND_EVERY_SECONDS, _MEND_WITHOUT_EVENTS = 60, 2


@functools.cache
def _server(supervisor: Supervisor) -> Server:
    """It outlives a reload, which therefore drops no client and no open page."""
    server = Server(
        DaemonView(
            supervisor.store,
            lambda: {key: ScopeState(one.guard.scope, one.report) for key, one in supervisor.workers.items()},
        )
    )
    atexit.register(server.close)
    return server


def _start(supervisor: Supervisor) -> Callable[[], None]:
    server = _server(supervisor)
    own_files = {str(supervisor.store.home), str(server.path), str(server.tokens.file)}

    def mend() -> None:
        if not worker.is_stopped:
            server.mend()
            watches.cover([str(supervisor.store.home)])

    def on_change(path: str, _is_folder: bool) -> None:
        if path in own_files:
            worker.due_in(_MEND_DELAY)

    def stop() -> None:
        worker.stop()
        watches.cover(())

    worker = DebouncedWorker(lambda: supervisor.on_main_thread(mend))
    watches = Watches(supervisor.source, on_change, content=False)
    server.configure(supervisor.settings.http)
    mend()
    every = _MEND_EVERY_SECONDS if watches.is_complete else _MEND_WITHOUT_EVENTS
    supervisor.schedule.set(__name__, {every: lambda: supervisor.on_main_thread(mend)})
    return stop


SERVICE = Service("HTTP", _start)
