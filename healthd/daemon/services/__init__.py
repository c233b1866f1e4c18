"""One module for each thing that the daemon runs beside its scope workers."""

from collections.abc import Collection

from healthd.app.report_handlers import SUBSCRIBERS
from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.supervisor import Supervisor
from healthd.model.report import Report
from healthd.modules import instances_in
from healthd.workspace.scope import Scope


class Service:
    """It lasts as long as the daemon. `work` has a thread of its own; `start`, `mend` and `poked` use the main one."""

    name = ""
    files: Collection[str] = ()
    """Its files in the state directory, whose loss calls for `mend`."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self.worker = DebouncedWorker(self.work)
        SUBSCRIBERS.append(self._on_report)

    def start(self) -> None:
        """Also after each reload of the settings. If it raises, the daemon says so and runs without it."""
        self.work_now()

    def work(self) -> None:
        """Whenever `worker` is due."""

    def mend(self) -> None:
        """At each heartbeat."""

    def poked(self, scope_id: str) -> None:
        """A command changed what the store says of this scope."""

    def hear(self, scope_worker: ScopeWorker, report: Report) -> None:
        """Each report that a scope worker publishes, on that worker's thread."""

    def stop(self) -> None:
        self.worker.stop()

    def work_now(self) -> None:
        self.worker.due_in(0)

    def work_every(self, seconds: float | None) -> None:
        self.supervisor.schedule.set(self, {seconds: self.work_now} if seconds else {})

    def _on_report(self, scope: Scope, report: Report) -> None:
        scope_worker = self.supervisor.workers.get(scope.key)
        # Whoever asked over HTTP has the answer already.
        if scope_worker and scope_worker.scope is scope:
            self.hear(scope_worker, report)


def all_services() -> list[type[Service]]:
    return [kind for kind in instances_in(__name__, type) if issubclass(kind, Service) and kind is not Service]
