"""Find this user's daemons among the running processes, whichever state directory each uses."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.system import places


class Daemon(NamedTuple):
    pid: int
    state_home: Path
    environment: dict[str, str]


def daemons_holding(lock_name: str) -> Iterator[Daemon]:
    """Those with this user's id and home."""
    import psutil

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
