"""Private folders, and the spare ones that stand by for when a folder cannot be written."""

import contextlib
import os
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.system import places

TEMPORARY_FOLDERS = ("/var/tmp", "/tmp")
"""The first outlasts a restart."""
SHARED_MEMORY = "/dev/shm"


def private_folder(folder: Path) -> Path:
    """Make `folder`, and any missing parent, for its user alone."""
    if not folder.is_dir():
        if folder.parent != folder:
            private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
    return folder


class SpareFolder(NamedTuple):
    path: Path
    in_memory: bool = False
    is_shared: bool = True
    """Other users may be able to make names beside it."""

    def is_ours(self) -> bool:
        """It exists, and no other user could have made or changed it."""
        try:
            status = os.lstat(self.path) if self.is_shared else os.stat(self.path)
        except OSError:
            return False
        is_private = status.st_uid == os.geteuid() and not status.st_mode & 0o077
        return stat.S_ISDIR(status.st_mode) and (is_private or not self.is_shared)

    def folder(self, name: str = "") -> Path:
        """Raises OSError if it cannot be had."""
        if self.is_shared:
            # A folder of the system's that this system lacks is not made.
            if self.path.is_relative_to(places.user_home()):
                private_folder(self.path.parent)
            self.path.mkdir(0o700, exist_ok=True)
            if not self.is_ours():
                raise PermissionError(f"{self.path} is not private to this user")
        return private_folder(self.path / name)


def spares_of_own(folder: Path, *, durable: bool = True) -> list[SpareFolder]:
    """Where the contents of one of healthd's own folders go, best first."""
    name = f"healthd-{os.geteuid()}-{zlib.crc32(os.fsencode(folder)):08x}"
    on_disk = [SpareFolder(Path(base, name)) for base in (places.cache_home(), TEMPORARY_FOLDERS[0])]
    return on_disk if durable else [*on_disk, SpareFolder(Path(SHARED_MEMORY, name), in_memory=True)]


def spares_for_agents(state_home: Path) -> list[SpareFolder]:
    """Where an agent is sent for a file instead of its own, the most lasting first."""
    name = f"healthd-{os.geteuid()}"
    temporary = filter(os.path.isabs, dict.fromkeys([os.environ.get("TMPDIR", ""), *TEMPORARY_FOLDERS]))
    return [
        SpareFolder(state_home, is_shared=False),
        *(SpareFolder(Path(folder, name)) for folder in temporary),
        SpareFolder(Path(SHARED_MEMORY, name), in_memory=True),
    ]


def existing_spares(folder: Path, *, durable: bool = True) -> list[Path]:
    return [spare.path for spare in spares_of_own(folder, durable=durable) if spare.is_ours()]


def make_spares(folder: Path, *, durable: bool = True) -> Iterator[Path]:
    """Each spare that can be had, made only once it is asked for."""
    for spare in spares_of_own(folder, durable=durable):
        with contextlib.suppress(OSError):
            spare.folder()
        if spare.is_ours():
            yield spare.path
