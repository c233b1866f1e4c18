"""The bytes of files: compressed, and stored once however many paths have them."""

import zlib

from healthd.model import FileState, sha_of
from healthd.store.database import Table


class Blobs(Table):
    def read(self, sha: str) -> bytes | None:
        """None unless the bytes are there and have this hash."""
        for (packed,) in self._db.rows("SELECT data FROM blobs WHERE sha = ?", sha):
            try:
                data = zlib.decompress(packed)
            except (zlib.error, TypeError):
                continue
            if sha_of(data) == sha:
                return data
        return None

    def keep_bytes(self, state: FileState) -> None:
        if self.read(state.sha) is None:
            self._db.write("REPLACE INTO blobs VALUES (?, ?)", state.sha, zlib.compress(state.data, 3))

    def release(self, sha: str) -> None:
        """Drop these bytes, if nothing refers to them any more."""
        self._db.write(
            "DELETE FROM blobs WHERE sha = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE sha = ?1)"
            " AND NOT EXISTS (SELECT 1 FROM journal WHERE after_sha = ?1)",
            sha,
        )
