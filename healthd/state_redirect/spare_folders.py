"""Private folders outside the workspace, for files that an agent is sent to instead of its own."""

import contextlib
import hashlib
import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

from fallbacks.durable import write_atomic
from healthd.errors import HealthdError, describe
from healthd.store import Store
from healthd.store.locks import private_folder

TEMPORARY_FOLDERS = ("/var/tmp", "/tmp")
SHARED_MEMORY = "/dev/shm"
_READABLE_FOR = 7 * 86400


class SpareFolder(NamedTuple):
    path: Path
    in_memory: bool = False
    is_shared: bool = True
    """Other users can make names beside it."""

    def is_ours(self) -> bool:
        try:
            status = os.lstat(self.path) if self.is_shared else os.stat(self.path)
        except OSError:
            return False
        is_private = status.st_uid == os.geteuid() and not status.st_mode & 0o077
        return stat.S_ISDIR(status.st_mode) and (is_private or not self.is_shared)

    def folder(self, name: str) -> Path:
        """Raises OSError if it cannot be had."""
        if self.is_shared:
            self.path.mkdir(0o700, exist_ok=True)
            if not self.is_ours():
                raise PermissionError(f"{self.path} is not private to this user")
        return private_folder(self.path / name)


def spare_folders(store: Store) -> list[SpareFolder]:
    """The most lasting first."""
    name = f"healthd-{os.geteuid()}"
    temporary = filter(os.path.isabs, dict.fromkeys([os.environ.get("TMPDIR", ""), *TEMPORARY_FOLDERS]))
    return [
        SpareFolder(store.home, is_shared=False),
        *(SpareFolder(Path(folder, name)) for folder in temporary),
        SpareFolder(Path(SHARED_MEMORY, name), in_memory=True),
    ]


def keep_for_reading(store: Store, data: bytes, suffix: str) -> Path:
    """A file that holds `data`, for a week from when it was last asked for."""
    problems = []
    for spare in spare_folders(store):
        try:
            path = spare.folder("resolved") / f"{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
            write_atomic(path, data)
        except OSError as error:
            problems.append(describe(error))
            continue
        for other in path.parent.iterdir():
            with contextlib.suppress(OSError):
                if time.time() - other.stat().st_mtime > _READABLE_FOR:
                    other.unlink()
        return path
    raise HealthdError("write_failed", f"There is nowhere to put a fallback: {'; '.join(problems)}.")
