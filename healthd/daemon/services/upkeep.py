"""Prune and verify the store now and then."""

from collections.abc import Callable

from healthd.app.upkeep import tidy_if_due
from healthd.daemon.fleet import Fleet
from healthd.daemon.lane import Lane
from healthd.daemon.services import Service

_ASK_EVERY_SECONDS = 120


def _start(fleet: Fleet) -> Callable[[], None]:
    lane = Lane(lambda: tidy_if_due(fleet.store))
    fleet.schedule.set(__name__, {_ASK_EVERY_SECONDS: lambda: lane.due_in(0)})
    return lane.stop


SERVICE = Service("upkeep", _start)
