"""Is the process that a lock or a session names still there, and which daemons are running?"""

import contextlib
import os
import socket
from collections.abc import Iterator, Mapping
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import psutil

from healthd.system import places
from healthd.system.platform import PLATFORM

_LARGEST_PID = 2**31 - 1
_FIRST_NAMESPACE = 0xEFFFFFFC
_CLOCK_SLACK_SECONDS = 60
_HOST_KEYS = ("hostname", "host")
_NAMESPACE_KEYS = ("pidns", "pidnamespace", "pid_namespace", "pid_ns")


class Life(Enum):
    ALIVE = "alive"
    GONE = "gone"
    UNSURE = "unsure"


class Owner(NamedTuple):
    life: Life
    reason: str = ""


def owner_of(record: Mapping[str, object], written_at: float) -> Owner:
    """`record` has a `pid`, and may have a `starttime`: on Linux, field 22 of /proc/PID/stat."""
    pid, started = _number(record.get("pid")), _number(record.get("starttime"))
    if not pid or pid > _LARGEST_PID:
        return Owner(Life.UNSURE, "it names no process")
    if _is_from_elsewhere(record):
        return Owner(Life.UNSURE, f"its process {pid} is on another host, or in another pid namespace")
    owner = _look_up(pid, started, written_at)
    if owner.life is not Life.ALIVE:
        for nested in PLATFORM.known_inside_as(pid):
            if started is None:
                return Owner(Life.UNSURE, f"its process {pid} may be one in another pid namespace")
            if PLATFORM.start_ticks(nested) == started:
                return Owner(Life.ALIVE)
        if started is not None and _is_from_outside(started):
            return Owner(Life.UNSURE, f"its process {pid} is older than the container that healthd runs in")
    return owner


def _look_up(pid: int, started: int | None, written_at: float) -> Owner:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return Owner(Life.GONE, f"its process {pid} is gone")
    except PermissionError:
        pass
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1:
            return Owner(Life.GONE, f"its process {pid} has ended")
        if started is not None and (ticks := PLATFORM.start_ticks(pid)) is not None:
            return Owner(Life.ALIVE) if ticks == started else Owner(Life.GONE, f"pid {pid} is another process now")
        # No proof, because the clock may have been set since.
        if process.create_time() > written_at + _CLOCK_SLACK_SECONDS:
            return Owner(Life.UNSURE, f"process {pid} seems to have started after it was made")
    return Owner(Life.ALIVE)


def _number(value: object) -> int | None:
    text = str(value)
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else None


def _is_from_elsewhere(record: Mapping[str, object]) -> bool:
    said = {key.lower(): str(value) for key, value in record.items() if value}
    if any(said[key] != socket.gethostname() for key in _HOST_KEYS if key in said):
        return True
    return any(str(PLATFORM.pid_namespace()) not in said[key] for key in _NAMESPACE_KEYS if key in said)


def _is_from_outside(started: int) -> bool:
    """From inside a container, the processes around it cannot be seen."""
    return PLATFORM.pid_namespace() not in (None, _FIRST_NAMESPACE) and started < (PLATFORM.start_ticks(1) or 0)


class Daemon(NamedTuple):
    pid: int
    state_home: Path
    environment: dict[str, str]


def daemons_holding(lock_name: str) -> Iterator[Daemon]:
    """This user's daemons, whichever state directory each uses."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.uids().effective != os.geteuid() or "run" not in process.cmdline():
                continue
            environment = process.environ()
            if os.path.realpath(environment.get("HOME") or places.user_home()) != places.user_home():
                continue
            locks = [file.path for file in process.open_files() if os.path.basename(file.path) == lock_name]
            if locks:
                yield Daemon(process.pid, Path(locks[0]).parent, environment)
