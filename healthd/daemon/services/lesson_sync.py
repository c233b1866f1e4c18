"""Where the user has turned it on, share lessons soon after the start and then every ten minutes."""

import logging
from collections.abc import Callable

from healthd.daemon.fleet import Fleet
from healthd.daemon.lane import Lane
from healthd.daemon.services import Service
from healthd.errors import HealthdError
from healthd.settings.sections.learning import LearningSettings

_EVERY_SECONDS, _WHILE_STARTING_SECONDS = 600, 1
_log = logging.getLogger(__name__)


def _start(fleet: Fleet) -> Callable[[], None]:
    def sync() -> None:
        from healthd.app.lesson_sync import sync_lessons

        if not (fleet.keepers and fleet.is_ready):
            lane.due_in(_WHILE_STARTING_SECONDS)
            return
        for keeper in fleet.keepers.values():
            try:
                if keeper.has_settings:
                    sync_lessons(keeper.guard.scope)
            except HealthdError as error:
                _log.debug("The lessons of %s were not shared: %s", keeper.guard.scope.root, error)

    lane = Lane(sync)
    if fleet.settings[LearningSettings].sync:
        fleet.schedule.set(__name__, {_EVERY_SECONDS: lambda: lane.due_in(0)})
        lane.due_in(0)
    return lane.stop


SERVICE = Service("lesson sync", _start)
