"""Where the user has named a folder, export the history to it on schedule."""

import functools
import logging
from pathlib import Path

from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.services import Service
from healthd.errors import code_and_message
from healthd.model.report import Report
from healthd.settings.tables import BackupSettings
from healthd.system import clock
from healthd.workspace.scope import HOME_KEY

_ASK_EVERY_SECONDS, _WHILE_STARTING_SECONDS, _RETRY_SECONDS, _LONGEST_SECONDS = 60, 1, 600, 3600
_log = logging.getLogger(__name__)


class Backup(Service):
    name = "scheduled backups"
    _settings = BackupSettings.defaults()
    _retry_at = 0.0

    def start(self) -> None:
        self._follow(self.supervisor.settings.backup)

    def hear(self, scope_worker: ScopeWorker, report: Report) -> None:
        scope = scope_worker.scope
        if scope.is_home and scope.has_settings and scope.settings.backup != self._settings:
            self._follow(scope.settings.backup)

    def work(self) -> None:
        settings = self._settings
        if not settings.folder:
            self.work_every(None)
        elif not self.supervisor.is_ready or (self.supervisor.covers_home and not self.supervisor.workers):
            self.work_every(_WHILE_STARTING_SECONDS)
        else:
            self.work_every(min(_ASK_EVERY_SECONDS, settings.every_hours * 3600))
            if clock.now() >= self._retry_at:
                self._export_if_due(settings)

    def _follow(self, settings: BackupSettings) -> None:
        self._settings, self._retry_at = settings, 0.0
        if settings.folder:
            self.work_now()

    def _export_if_due(self, settings: BackupSettings) -> None:
        from healthd.archive import schedule
        from healthd.checks.backup import check_backup
        from healthd.system.child import call_in_child

        supervisor = self.supervisor
        last = schedule.last_run(supervisor.store, settings)
        if not last.problem and not schedule.is_due(settings, last.at, clock.wall()):
            return
        work = functools.partial(
            _export, settings.model_dump(), supervisor.workspaces, supervisor.covers_home, clock.wall()
        )
        try:
            at, problem = call_in_child(work, _LONGEST_SECONDS)
        except OSError as error:
            at, problem = 0, f"The export {'took over an hour' if isinstance(error, TimeoutError) else error}."
        if problem:
            self._retry_at = clock.now() + min(_RETRY_SECONDS, settings.every_hours * 3600)
            if problem != last.problem:
                _log.warning("The scheduled backup failed. %s", problem)
        else:
            _log.info("The history is backed up in %s.", last.folder)
        schedule.note_run(supervisor.store, last._replace(at=at or last.at, problem=problem))
        if home := supervisor.workers.get(HOME_KEY):
            home.run_checks([check_backup])


def _export(settings: dict[str, object], roots: list[Path], home: bool, now: float) -> tuple[float, str]:
    """In the child. Returns the time of the newest archive, or else what went wrong."""
    from healthd.app.backup import export_on_schedule

    try:
        return export_on_schedule(BackupSettings.model_validate(settings), roots, now, home=home), ""
    except Exception as error:
        return 0, code_and_message(error)[1]
