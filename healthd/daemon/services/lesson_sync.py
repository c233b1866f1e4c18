"""Where the user has turned it on, share lessons soon after the start and then every ten minutes."""

import logging

from healthd.daemon.services import Service
from healthd.errors import HealthdError

_EVERY_SECONDS, _WHILE_STARTING_SECONDS = 600, 1
_log = logging.getLogger(__name__)


class LessonSync(Service):
    name = "lesson sync"

    def work(self) -> None:
        supervisor = self.supervisor
        if not supervisor.settings.learning.sync:
            self.work_every(None)
        elif supervisor.workers and supervisor.is_ready:
            self.work_every(_EVERY_SECONDS)
            self._sync()
        else:
            self.work_every(_WHILE_STARTING_SECONDS)

    def _sync(self) -> None:
        from healthd.app.lesson_sync import sync_lessons

        for scope_worker in self.supervisor.workers.values():
            try:
                if scope_worker.scope.has_settings:
                    sync_lessons(scope_worker.scope)
            except HealthdError as error:
                _log.debug("The lessons of %s were not shared: %s", scope_worker.scope.root, error)
