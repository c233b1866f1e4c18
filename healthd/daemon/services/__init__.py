"""One module for each thing that the daemon runs beside its scope workers."""

from collections.abc import Callable
from dataclasses import dataclass

from healthd.daemon.supervisor import Supervisor
from healthd.modules import instances_in


@dataclass(frozen=True)
class Service:
    name: str
    start: Callable[[Supervisor], Callable[[], None]]
    """Returns what stops it. If it raises, the daemon says so and runs without it. SIGHUP restarts it."""


def all_services() -> list[Service]:
    return instances_in(__name__, Service)
