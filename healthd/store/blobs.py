"""The bytes of files: compressed, and stored once however many paths have them."""

import zlib
from collections.abc import Collection, Sequence

from healthd.model import FileState, sha_of
from healthd.store.database import Table

_AT_ONCE = 500


class Blobs(Table):
    def read(self, sha: str) -> bytes | None:
        """None unless the bytes are there and have this hash."""
        return self.read_all([sha]).get(sha)

    def read_all(self, shas: Collection[str]) -> dict[str, bytes]:
        found, wanted = {}, list(shas)
        for start in range(0, len(wanted), _AT_ONCE):
            some = wanted[start : start + _AT_ONCE]
            select = f"SELECT sha, data FROM blobs WHERE sha IN ({','.join('?' * len(some))})"
            for sha, packed in self._db.rows(select, *some):
                try:
                    data = zlib.decompress(packed)
                except (zlib.error, TypeError):
                    continue
                if sha_of(data) == sha:
                    found[sha] = data
        return found

    def keep_bytes(self, state: FileState) -> None:
        self.keep_all([state])

    def keep_all(self, states: Sequence[FileState]) -> None:
        wanted = {state.sha: state.data for state in states}
        new = wanted.keys() - self.read_all(wanted).keys()
        if rows := [(sha, _packed(wanted[sha])) for sha in sorted(new)]:
            self._db.write_many("REPLACE INTO blobs VALUES (?, ?)", rows)

    def release(self, sha: str) -> None:
        """Drop these bytes, if nothing refers to them any more."""
        self._db.write(
            "DELETE FROM blobs WHERE sha = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE sha = ?1)"
            " AND NOT EXISTS (SELECT 1 FROM journal WHERE after_sha = ?1)",
            sha,
        )


def _packed(data: bytes) -> bytes:
    # Setting up zlib's usual tables takes longer than compressing a small file does.
    window = min(15, max(9, len(data).bit_length()))
    packer = zlib.compressobj(3, wbits=window, memLevel=window - 7)
    return packer.compress(data) + packer.flush()
