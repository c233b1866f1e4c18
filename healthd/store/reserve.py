"""Whether a folder can take the store, and the room that is held back for when its disk fills."""

import contextlib
import os
from pathlib import Path

from healthd.probes.files import nearest_folder, or_none
from healthd.system.folders import private_folder

LEAST_BYTES = 128 * 2**10
"""One journal entry, with SQLite's own journal, needs about this much."""
_LEAST_INODES = 4
_RESERVED_INODES = 16
FULL, NO_INODES = "its disk is full", "its disk has no inodes left"


def obstacle_in(home: Path, room: int = LEAST_BYTES) -> str:
    """Why `room` bytes cannot be written in this folder, which need not exist yet. Writes nothing."""
    folder = nearest_folder(home)
    try:
        disk = os.statvfs(folder)
    except FileNotFoundError:
        # It is being deleted, and can be made again.
        return ""
    except OSError as error:
        return f"{folder} cannot be reached ({error.strerror})"
    if disk.f_flag & os.ST_RDONLY:
        return "its file system is read-only"
    if not os.access(folder, os.W_OK | os.X_OK) and folder.exists():
        return f"there is no permission to write in {folder}"
    if folder != home and os.path.lexists(blocker := folder / home.relative_to(folder).parts[0]):
        return "" if os.path.isdir(blocker) else f"{blocker} is not a folder"
    # Root may use the blocks that a file system keeps for it.
    if disk.f_blocks and (disk.f_bfree if os.geteuid() == 0 else disk.f_bavail) * disk.f_frsize < room:
        return FULL
    return NO_INODES if disk.f_files and disk.f_favail < _LEAST_INODES else ""


def size_of_file(file: Path) -> int:
    status = or_none(Path.stat, file)
    return status.st_size if status else 0


class Reserve:
    def __init__(self, home: Path) -> None:
        self._folder = home / "reserve"
        self._space = self._folder / "space"

    def keep(self, size: int) -> None:
        """Take it, or take it again, but only from a disk that has plenty."""
        with contextlib.suppress(OSError):
            disk = os.statvfs(self._folder.parent)
            # So small a share that giving it up does not make a full disk look sound.
            size = min(size, disk.f_blocks * disk.f_frsize // 100)
            inodes = min(_RESERVED_INODES, disk.f_files // 100)
            if size == size_of_file(self._space) or disk.f_bavail * disk.f_frsize < 4 * size + 2 * LEAST_BYTES:
                return
            if disk.f_favail < 4 * inodes:
                return
            self.release()
            if size:
                self._take(size, inodes)

    def release(self) -> bool:
        """Whether there was anything to give up."""
        try:
            for name in os.listdir(self._folder):
                (self._folder / name).unlink(missing_ok=True)
            self._folder.rmdir()
        except OSError:
            return False
        return True

    def _take(self, size: int, inodes: int) -> None:
        private_folder(self._folder)
        for number in range(inodes):
            (self._folder / str(number)).touch(0o600)
        with open(os.open(self._space, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            # Random, because a compressing file system would store zeros in no room at all.
            file.write(os.urandom(size))
