"""What healthd's processes tell each other through small files. None of it needs to survive a crash."""

import contextlib
import hashlib
import json
import os
import threading
from pathlib import Path
from typing import Any

from healthd.store.locks import is_held, private_folder

_FORMAT = 1


def scope_id(scope: Path) -> str:
    return hashlib.sha256(os.fsencode(scope)).hexdigest()[:16]


class Board:
    def __init__(self, home: Path) -> None:
        self._home = home
        self.signals = home / "signals"
        self.daemon_lock = home / "daemon.lock"

    def poke(self, scope: Path) -> None:
        """Tell a running daemon that what the store says of `scope` has changed."""
        with contextlib.suppress(OSError):
            (private_folder(self.signals) / scope_id(scope)).write_bytes(b"")

    def daemon(self) -> dict[str, Any] | None:
        """What the daemon says of itself, or None if none is running."""
        return self.read("daemon") if is_held(self.daemon_lock) else None

    def post(self, name: str, facts: dict[str, Any]) -> None:
        file = self._file(name)
        temporary = file.with_name(f".{os.getpid()}-{threading.get_ident()}.tmp")
        try:
            private_folder(file.parent)
            temporary.write_text(json.dumps({"format": _FORMAT, **facts}))
            temporary.replace(file)
        except OSError:
            with contextlib.suppress(OSError):
                temporary.unlink()

    def read(self, name: str) -> dict[str, Any]:
        try:
            facts = json.loads(self._file(name).read_bytes())
        except (OSError, ValueError):
            return {}
        return facts if isinstance(facts, dict) and facts.pop("format", None) == _FORMAT else {}

    def remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            self._file(name).unlink()

    def _file(self, name: str) -> Path:
        return self._home / "status" / f"{name}.json"
