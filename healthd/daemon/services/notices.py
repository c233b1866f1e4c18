"""Notify the user of what the keepers find and repair."""

import functools
import importlib.util
import logging
from collections.abc import Callable

from healthd.app.report_handlers.subscribers import SUBSCRIBERS
from healthd.checks.runner import CheckRunner
from healthd.daemon.fleet import Fleet
from healthd.daemon.lane import Lane
from healthd.daemon.services import Service
from healthd.model.report import Report
from healthd.notify.ledger import Ledger
from healthd.notify.troubles import MEMORY
from healthd.settings.sections.notify import NotifySettings
from healthd.workspace.scope import Scope

# What happens together is told together.
_GATHER_SECONDS = 0.5
_SAVE_AGAIN_SECONDS = 10
_log = logging.getLogger(__name__)


class _Notifier:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._ledger = Ledger(fleet.store)
        self._settings = NotifySettings()
        self._lane = Lane(self._tell)
        SUBSCRIBERS.append(self._hear)

    def start(self) -> Callable[[], None]:
        self._settings = self._fleet.settings[NotifySettings]
        if self._settings.urls and importlib.util.find_spec("apprise") is None:
            _log.warning("notify.urls needs Apprise. Install healthd with its `notify` extra.")
        # The last daemon may have held something back.
        self._tell_soon()
        return self._stop

    def _stop(self) -> None:
        self._ledger.save()

    def _hear(self, scope: Scope, report: Report) -> None:
        keeper = self._fleet.keepers.get(scope.key)
        # Whoever asked over HTTP has the answer already.
        if keeper is None or keeper.guard.scope is not scope:
            return
        unsure = _not_checked_yet(keeper.guard.runner)
        if self._ledger.in_outage(str(scope.key)) and _is_behind(scope):
            unsure.add(MEMORY)
        if self._ledger.hear(str(scope.key), report, unsure):
            self._tell_soon()

    def _tell_soon(self) -> None:
        """By way of the main thread, which is free only once every keeper is there."""
        self._fleet.on_main_thread(lambda: self._lane.due_in(_GATHER_SECONDS))

    def _tell(self) -> None:
        ledger, notice = self._ledger, None
        if wait := ledger.wait(self._settings):
            self._lane.due_in(wait)
        else:
            notice = ledger.take_notice({str(key) for key in self._fleet.keepers})
        if not ledger.save():
            self._lane.due_in(_SAVE_AGAIN_SECONDS)
        if notice:
            from healthd.notify.channels import send

            send(notice, self._settings)


def _not_checked_yet(runner: CheckRunner) -> set[str]:
    """A daemon's first reports come before its slow checks have answered."""
    return {check.area for check in runner.checks() if not runner.has_run(check)}


def _is_behind(scope: Scope) -> bool:
    from healthd.memory.backlog import queued_in

    return queued_in(scope) > 0


# It outlives a reload, because on a full disk what it has told is nowhere else.
_notifier = functools.cache(_Notifier)
SERVICE = Service("notices", lambda fleet: _notifier(fleet).start())
