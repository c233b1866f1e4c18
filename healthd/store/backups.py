"""The bytes that a change replaced, as plain files that outlive even a lost database."""

import hashlib
import os
import re
import time
from pathlib import Path

from fallbacks.durable import sync_folder, write_new
from healthd.store.locks import private_folder


class Backups:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def name_for(self, path: Path) -> Path:
        plain = re.sub(r"[^\w.-]", "_", path.name, flags=re.ASCII)[-100:]
        return self.folder / f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(4).hex()}-{plain}"

    def keep(self, backup: Path, data: bytes) -> None:
        is_new = not self.folder.is_dir()
        private_folder(self.folder)
        write_new(backup, data)
        sync_folder(self.folder)
        if is_new:
            sync_folder(self.folder.parent)

    def find(self, backup: str) -> Path:
        """Where a backup is now. The state directory may have moved since it was made."""
        return self.folder / Path(backup).name

    def read(self, backup: str, sha: str) -> bytes | None:
        try:
            data = self.find(backup).read_bytes()
        except OSError:
            return None
        return data if hashlib.sha256(data).hexdigest() == sha else None
