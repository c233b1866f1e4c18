"""Where the user has turned it on, share lessons soon after the start and then every ten minutes."""

import logging
from collections.abc import Callable

from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.errors import HealthdError

_EVERY_SECONDS, _WHILE_STARTING_SECONDS = 600, 1
_log = logging.getLogger(__name__)


def _start(supervisor: Supervisor) -> Callable[[], None]:
    def sync() -> None:
        from healthd.app.lesson_sync import sync_lessons

        if not (supervisor.workers and supervisor.is_ready):
            worker.due_in(_WHILE_STARTING_SECONDS)
            return
        for scope_worker in supervisor.workers.values():
            try:
                if scope_worker.has_settings:
                    sync_lessons(scope_worker.guard.scope)
            except HealthdError as error:
                _log.debug("The lessons of %s were not shared: %s", scope_worker.guard.scope.root, error)

    worker = DebouncedWorker(sync)
    if supervisor.settings.learning.sync:
        supervisor.schedule.set(__name__, {_EVERY_SECONDS: lambda: worker.due_in(0)})
        worker.due_in(0)
    return worker.stop


SERVICE = Service("lesson sync", _start)
