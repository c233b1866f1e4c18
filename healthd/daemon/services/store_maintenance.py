"""Prune and verify the store now and then."""

from collections.abc import Callable

from healthd.app.store_maintenance import tidy_if_due
from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor

_ASK_EVERY_SECONDS = 120


def _start(supervisor: Supervisor) -> Callable[[], None]:
    worker = DebouncedWorker(lambda: tidy_if_due(supervisor.store))
    supervisor.schedule.set(__name__, {_ASK_EVERY_SECONDS: lambda: worker.due_in(0)})
    return worker.stop


SERVICE = Service("upkeep", _start)
