"""One module for each thing that the daemon runs beside its scope workers."""

from collections.abc import Collection

from healthd.daemon.schedule import PeriodicWorker
from healthd.daemon.supervisor import Supervisor
from healthd.modules import instances_in


class Service:
    """It lasts as long as the daemon. `work` has a thread of its own; `start`, `mend` and `poked` use the main one."""

    name = ""
    files: Collection[str] = ()
    """Its files in the state directory, whose loss calls for `mend`."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self.worker = PeriodicWorker(self.work, supervisor.schedule)

    def start(self) -> None:
        """Also after each reload of the settings. If it raises, the daemon says so and runs without it."""
        self.worker.due_now()

    def work(self) -> None:
        """Whenever `worker` is due."""

    def mend(self) -> None:
        """At each heartbeat."""

    def poked(self, scope_id: str) -> None:
        """A command changed what the store says of this scope."""

    def stop(self) -> None:
        self.worker.stop()


def all_services() -> list[type[Service]]:
    return [kind for kind in instances_in(__name__, type) if issubclass(kind, Service) and kind is not Service]
