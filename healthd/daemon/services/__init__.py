"""One module for each thing that the daemon runs beside its keepers."""

from collections.abc import Callable
from dataclasses import dataclass

from healthd.daemon.fleet import Fleet
from healthd.modules import instances_in


@dataclass(frozen=True)
class Service:
    name: str
    start: Callable[[Fleet], Callable[[], None]]
    """Returns what stops it. If it raises, the daemon says so and runs without it. SIGHUP restarts it."""


def all_services() -> list[Service]:
    return instances_in(__name__, Service)
