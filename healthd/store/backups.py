"""The bytes that a change replaced, as plain files that outlive even a lost database."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from fallbacks.durable import sync_folder, write_atomic
from healthd.model import sha_of
from healthd.probes.files import or_none
from healthd.system.folders import existing_spares, private_folder

FOLDER = "backups"


class Backups:
    def __init__(self, home: Path, writable_home: Callable[[], Path]) -> None:
        self._home = home
        self._writable_home = writable_home

    @property
    def folder(self) -> Path:
        """Where new ones go."""
        return self._writable_home() / FOLDER

    def name_for(self, path: Path) -> Path:
        plain = re.sub(r"[^\w.-]", "_", path.name, flags=re.ASCII)[-100:]
        return self.folder / f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(4).hex()}-{plain}"

    def keep(self, backup: Path, data: bytes, *, durable: bool = True) -> None:
        """It gets its name only once it is whole, since another process may copy it home at any moment."""
        if backup.exists():
            raise FileExistsError(f"{backup} already holds a backup")
        folder = backup.parent
        is_new = not folder.is_dir()
        private_folder(folder)
        write_atomic(backup, data, durable=durable)
        if is_new:
            sync_folder(folder.parent)

    def find(self, backup: str) -> Path:
        """Where a backup is now. The state directory may have moved since it was made."""
        files = [home / FOLDER / Path(backup).name for home in (self._home, *existing_spares(self._home))]
        return next(filter(os.path.exists, files), files[0])

    def read(self, backup: str, sha: str) -> bytes | None:
        data = or_none(Path.read_bytes, self.find(backup))
        return data if data is not None and sha_of(data) == sha else None
