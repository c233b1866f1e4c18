"""Look at a service often while its trouble is new, so that neither its restart nor its return waits for a minute."""

from pathlib import Path

from healthd.checks.services import check_services
from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.model import Severity
from healthd.model.report import Report
from healthd.store import scope_id
from healthd.system import clock

_EVERY_SECONDS, _FOR_SECONDS = 5.0, 300.0


class Outages(Service):
    name = "outages"

    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        self._troubles: dict[Path, tuple[list[str], float]] = {}
        """For each scope, what its last report said of services, and since when."""

    def start(self) -> None:
        """It has nothing to do until a report tells of trouble."""

    def poked(self, name: str) -> None:
        """A command may have trusted or restarted a service, or repaired its config."""
        for key, scope_worker in self.supervisor.workers.items():
            if scope_id(key) == name and check_services.name in scope_worker.guard.runner.areas:
                _look(scope_worker)

    def hear(self, scope_worker: ScopeWorker, report: Report) -> None:
        key, area = scope_worker.scope.key, check_services.area
        said = [one.message for one in report.findings if one.check == area and one.severity is not Severity.INFO]
        if not said:
            self._troubles.pop(key, None)
        elif said != self._troubles.get(key, ([], 0))[0]:
            self._troubles[key] = said, clock.now()
            self.worker.due_in(_EVERY_SECONDS)

    def work(self) -> None:
        for key, (_, since) in self._troubles.copy().items():
            if clock.now() - since < _FOR_SECONDS and (scope_worker := self.supervisor.workers.get(key)):
                _look(scope_worker)
                self.worker.due_in(_EVERY_SECONDS)


def _look(scope_worker: ScopeWorker) -> None:
    scope_worker.run_checks({check_services}.intersection(scope_worker.guard.runner.checks()))
