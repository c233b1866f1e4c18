"""What healthd's processes tell each other through small files. None of it needs to survive a crash.

Where the state directory takes no more, they go to a spare folder, in memory if need be.
"""

import contextlib
import hashlib
import itertools
import os
from pathlib import Path
from typing import Any

from healthd.store.reserve import obstacle_in
from healthd.system import versioned
from healthd.system.folders import existing_spares, make_spares, private_folder
from healthd.system.locks import is_held

DAEMON_LOCK = "daemon.lock"


def scope_id(scope: Path) -> str:
    return hashlib.sha256(os.fsencode(scope)).hexdigest()[:16]


class StatusFiles:
    def __init__(self, home: Path) -> None:
        self._home = home
        self.is_daemons = False
        """Set by the daemon, which knows that it runs even while its lock has been deleted."""

    @property
    def daemon_lock(self) -> Path:
        """A spare lock stays in use once it is made, so that the daemon never has to let go to change over."""
        files = [home / DAEMON_LOCK for home in self._homes()]
        return next(filter(os.path.exists, files), files[0])

    @property
    def signals(self) -> Path:
        """The folder for the daemon to watch."""
        if obstacle_in(self._home, 0):
            for spare in make_spares(self._home, durable=False):
                if not obstacle_in(spare, 0):
                    return spare / "signals"
        return self._home / "signals"

    def poke(self, scope: Path) -> None:
        """Tell a running daemon that what the store says of `scope` has changed."""
        for folder in {self.signals, *filter(os.path.isdir, (home / "signals" for home in self._homes()))}:
            with contextlib.suppress(OSError):
                (private_folder(folder) / scope_id(scope)).write_bytes(b"")

    def daemon(self) -> dict[str, Any] | None:
        """What the daemon says of itself, or None if none is running."""
        return self.read("daemon") if self.is_daemons or is_held(self.daemon_lock) else None

    def post(self, name: str, facts: dict[str, Any]) -> None:
        for home in itertools.chain([self._home], make_spares(self._home, durable=False)):
            with contextlib.suppress(OSError):
                versioned.write(_file(home, name), facts, durable=False)
                self.remove(name, but=home)
                return

    def read(self, name: str) -> dict[str, Any]:
        # One in a spare folder is the later, or it would have been removed.
        documents = (versioned.load(_file(home, name)) for home in reversed(self._homes()))
        return versioned.unpack(next(filter(None, documents), {}))

    def remove(self, name: str, but: Path | None = None) -> None:
        for home in self._homes():
            if home != but:
                with contextlib.suppress(OSError):
                    _file(home, name).unlink()

    def move(self, old: Path, new: Path) -> None:
        """A scope's samples follow it. Its status is of the old paths, and the next report replaces it."""
        was, now = scope_id(old), scope_id(new)
        self.remove(was)
        for file in (file for home in self._homes() for file in (home / "status").glob(f"*-{was}.json")):
            with contextlib.suppress(OSError):
                file.replace(file.with_name(file.name.replace(was, now)))

    def _homes(self) -> list[Path]:
        return [self._home, *existing_spares(self._home, durable=False)]


def _file(home: Path, name: str) -> Path:
    return home / "status" / f"{name}.json"
