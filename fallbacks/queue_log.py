"""An append-only file of JSON lines that several processes follow. Damage to one line costs no other."""

import contextlib
import json
import os
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fallbacks.durable import flush, step, sync_folder, write_atomic

FORMAT = 1
Record = dict[str, Any]
_START = '{"v":'


class NewerFormatError(OSError):
    """A later version wrote the file, so this one must not."""


def encode(record: Record) -> bytes:
    return json.dumps({"v": FORMAT, **record}, separators=(",", ":")).encode() + b"\n"


class Log:
    """Writers take turns by a lock of their own. Readers need none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        """How much has been read."""
        self.is_newer = False
        self._inode: int | None = None
        self._descriptor = -1
        self._closer: weakref.finalize[..., Log] | None = None

    def follow(self) -> tuple[bool, list[Record]]:
        """Whether the file has been started anew, and the records that have not been returned yet."""
        try:
            status = os.stat(self.path)
            is_anew = status.st_ino != self._inode or status.st_size < self.size
            if is_anew:
                self._reopen()
        except (FileNotFoundError, NotADirectoryError):
            had, self._inode, self.size = self._inode is not None, None, 0
            return had, []
        if status.st_size <= self.size:
            return is_anew, []
        *lines, tail = os.pread(self._descriptor, status.st_size - self.size, self.size).split(b"\n")
        self.size += sum(map(len, lines)) + len(lines)
        records = [record for line in lines for record in _records_in(line)]
        # A last line with no end is torn, or still being written, unless it is whole.
        if tail.rstrip(b"\0").endswith(b"}") and (whole := list(_records_in(tail))):
            self.size += len(tail)
            records += whole
        self.is_newer |= any(record["v"] > FORMAT for record in records)
        return is_anew, [record for record in records if record["v"] <= FORMAT]

    def append(self, data: bytes, *, sync: bool) -> None:
        """Add encoded records. On failure none of them is left."""
        self._refuse_newer()
        with step(f"write {self.path}"):
            descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            size = os.fstat(descriptor).st_size
            try:
                if size and os.pread(descriptor, 1, size - 1) != b"\n":
                    data = b"\n" + data
                while data:
                    data = data[os.write(descriptor, data) :]
                if sync:
                    flush(descriptor)
                if not size:
                    sync_folder(self.path.parent)
            except OSError:
                with contextlib.suppress(OSError):
                    os.ftruncate(descriptor, size)
                raise
            finally:
                os.close(descriptor)

    def rewrite(self, records: Iterable[Record]) -> None:
        self._refuse_newer()
        write_atomic(self.path, b"".join(map(encode, records)))

    def _refuse_newer(self) -> None:
        if self.is_newer:
            raise NewerFormatError(f"{self.path} was written by a newer version; upgrade this one")

    def _reopen(self) -> None:
        # Holding the file open keeps its inode number from being given to its successor.
        descriptor = os.open(self.path, os.O_RDONLY)
        if self._closer:
            self._closer()
        self._descriptor, self._closer = descriptor, weakref.finalize(self, os.close, descriptor)
        self._inode, self.size, self.is_newer = os.fstat(descriptor).st_ino, 0, False


def _records_in(line: bytes) -> Iterator[Record]:
    """One, as a rule. A line that lost its end can hold debris and several."""
    text, decoder, at = line.decode("utf-8", "replace"), json.JSONDecoder(), 0
    while (at := text.find(_START, at)) >= 0:
        try:
            record, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            at += 1
            continue
        # Users' own data can look like a record's start, but has not both of these.
        if isinstance(record["v"], int) and isinstance(record.get("id"), str):
            yield record
