"""A long-running program that an agent needs. `healthd.services` checks and restarts it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

LENDERS = "service lender 1"
"""The topic of the notes that name, for an agent's service, the workspace whose entry supplies `restart`."""


class Unit(NamedTuple):
    """A systemd unit or a launchd job, known by its file."""

    file: Path
    is_system: bool


class Holder(NamedTuple):
    """The process that a service's lock names."""

    pid: object
    start_ticks: object
    written_at: float
    port: int | None
    is_elsewhere: bool
    """It knows the folder by another path, as in a container."""


class Service(NamedTuple):
    key: str
    """The same in every process and scope. Restarts are counted under it."""
    title: str
    """As inside a sentence."""
    source: Path
    """The file that makes it known, and the path of its findings."""
    url: str
    startup_path: str = ""
    """Answers 503 while it starts or drains, where `url` does not."""
    unit: Unit | None = None
    lock: Path | None = None
    """Is there while it runs, and stays behind only if it did not end cleanly."""
    holder: Holder | None = None
    start_stamp: Path | None = None
    """Is written at each start, even one that then fails for a key in its config."""
    config: Path | None = None
    config_status: int | None = None
    """The exit status with which it refuses its config."""
    config_check: str = ""
    """The command that tells a person why."""
    is_listed: bool = False
    """A `[services]` entry names it."""
    restart: tuple[str, ...] = ()
    folder: Path | None = None
    """Where `restart` runs."""
    is_trusted: bool = True

    @property
    def has_command(self) -> bool:
        """One that healthd may run."""
        return bool(self.restart) and self.is_trusted


class ServiceFinder(NamedTuple):
    """At module level in an agent's package. It is asked at each check, so that it costs no survey and no watch."""

    find: Callable[[Path, bool], Iterable[Service]]
    """Those of a home that have a unit or a lock. With True, also those that could run there."""
