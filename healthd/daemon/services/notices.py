"""Notify the user of what the scope workers find and repair."""

import importlib.util
import logging

from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.model.report import Report
from healthd.notify.channels import send
from healthd.notify.ledger import Ledger
from healthd.notify.notice import MEMORY
from healthd.workspace.scope import Scope

# What happens together is told together.
_GATHER_SECONDS = 0.5
_SAVE_AGAIN_SECONDS = 10
_log = logging.getLogger(__name__)


class Notices(Service):
    name = "notices"

    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        # It outlives a reload, because on a full disk what has been told is nowhere else.
        self._ledger = Ledger(supervisor.store)

    def start(self) -> None:
        if self.supervisor.settings.notify.urls and importlib.util.find_spec("apprise") is None:
            _log.warning("notify.urls needs Apprise. Install healthd with its `notify` extra.")
        # The last daemon may have held something back.
        self._tell_soon()

    def stop(self) -> None:
        self._ledger.save()

    def hear(self, scope_worker: ScopeWorker, report: Report) -> None:
        scope, runner = scope_worker.scope, scope_worker.guard.runner
        # A daemon's first reports come before its slow checks have answered.
        unsure = {check.area for check in runner.checks() if not runner.has_run(check)}
        if self._ledger.in_outage(str(scope.key)) and _is_behind(scope):
            unsure.add(MEMORY)
        if self._ledger.hear(str(scope.key), report, unsure):
            self._tell_soon()

    def _tell_soon(self) -> None:
        """By way of the main thread, which is free only once every scope worker is there."""
        self.supervisor.on_main_thread(lambda: self.worker.due_in(_GATHER_SECONDS))

    def work(self) -> None:
        ledger, settings, notice = self._ledger, self.supervisor.settings.notify, None
        if wait := ledger.wait(settings):
            self.worker.due_in(wait)
        else:
            notice = ledger.take_notice({str(key) for key in self.supervisor.workers})
        self.work_every(None if ledger.save() else _SAVE_AGAIN_SECONDS)
        if notice:
            send(notice, settings)


def _is_behind(scope: Scope) -> bool:
    from healthd.memory.backlog import queued_in

    return queued_in(scope) > 0
