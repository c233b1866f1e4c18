"""A plain tar, spelt in exactly one way, so that no byte of it can change unnoticed.

`tarfile` makes the headers. Its reader is not used, since it passes over damaged padding and a missing end.
"""

import hashlib
import io
import tarfile
from collections.abc import Iterator
from typing import IO

from healthd.errors import HealthdError

MANIFEST, HISTORY, SUMS, CONTENTS = "manifest.json", "history.jsonl", "SHA256SUMS", "contents/"
_BLOCK = tarfile.BLOCKSIZE
_END = bytes(2 * _BLOCK)
_CHUNK = 2**17
# The same for every member, so that restic finds two archives alike. GNU tar would warn of 1970.
_TIME = 946_684_800
_NAME, _SIZE = slice(0, 100), slice(124, 135)
NOT_OURS = "it is not an archive that `healthd backup export` wrote"


class ArchiveError(HealthdError):
    """The message ends a sentence that says which archive was refused."""

    def __init__(self, why: str, code: str = "bad_archive") -> None:
        super().__init__(code, why)


class Writer:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.size = 0

    def add(self, name: str, source: bytes | IO[bytes]) -> None:
        source = io.BytesIO(source) if isinstance(source, bytes) else source
        size = source.seek(0, io.SEEK_END)
        source.seek(0)
        self._write(_header(name, size))
        while chunk := source.read(_CHUNK):
            self._write(chunk)
        self._write(bytes(-size % _BLOCK))

    def end(self) -> None:
        self._write(_END)
        self._stream.flush()

    def _write(self, data: bytes) -> None:
        self._stream.write(data)
        self.size += len(data)


class Reader:
    """Its methods raise ArchiveError. Each member is to be copied before the next is asked for."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._offset = 0

    def members(self) -> Iterator[tuple[str, int]]:
        """The name and size of each."""
        while (block := self._read(_BLOCK)) != _END[:_BLOCK] or self._offset == _BLOCK:
            try:
                name, size = block[_NAME].rstrip(b"\0").decode("ascii"), int(block[_SIZE], 8)
                is_sound = block == _header(name, size)
            except ValueError:
                is_sound = False
            if self._offset == _BLOCK and not (is_sound and name == MANIFEST):
                raise ArchiveError(NOT_OURS)
            if not is_sound:
                raise self._damage()
            yield name, size
        if any(self._read(_BLOCK)) or self._stream.read(1):
            raise self._damage()

    def copy(self, size: int, target: IO[bytes]) -> str:
        """Returns the member's SHA-256."""
        digest = hashlib.sha256()
        for start in range(0, size, _CHUNK):
            chunk = self._read(min(_CHUNK, size - start))
            digest.update(chunk)
            target.write(chunk)
        if any(self._read(-size % _BLOCK)):
            raise self._damage()
        return digest.hexdigest()

    def _read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._offset += len(data)
        if len(data) == size:
            return data
        if self._offset < _BLOCK:
            raise ArchiveError(NOT_OURS if self._offset else "it is empty")
        raise ArchiveError(f"it is cut off after {self._offset:,} bytes")

    def _damage(self) -> ArchiveError:
        return ArchiveError(f"it is damaged near byte {self._offset:,}")


def sums(manifest_sha: str, history_sha: str) -> bytes:
    """As `sha256sum --check` reads them. Every other member is named by its hash."""
    return f"{manifest_sha}  {MANIFEST}\n{history_sha}  {HISTORY}\n".encode()


def _header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, 0o600, _TIME
    return member.tobuf(tarfile.USTAR_FORMAT)
