"""Judge a transcript from as few of its bytes as will do."""

import os
import stat
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from healthd.layouts.runtime_files import Document, TranscriptFormat
from healthd.transcripts.documents import damage_in
from healthd.transcripts.lines import Fault
from healthd.transcripts.reading import Reading

_END_BYTES = 4096
_CONTEXT_BYTES = 2**20


class Scan(NamedTuple):
    """What is remembered of one transcript."""

    signature: int
    is_whole: bool
    """False if only its end was looked at."""
    sound_up_to: int = 0
    seal: int = 0
    """Tells whether the file still has the same inode, and the same bytes just before `sound_up_to`."""
    faults: dict[str, list[int]] | None = None
    cwd: str = ""
    has_records: bool = True
    harms: dict[str, int] | None = None


def scan(
    path: str, signature: int, dialect: TranscriptFormat, earlier: Scan | None, allowance: float
) -> tuple[Scan, int]:
    """Reads what was appended since `earlier`, else all, else only the end. Also returns the bytes spent."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return Scan(signature, True), 0
        if dialect.document and dialect.document.is_text:
            return _of_document(file.read(_CONTEXT_BYTES), signature, dialect.document), 0
        if dialect.document and status.st_size <= allowance:
            return _of_document(file.read(), signature, dialect.document), status.st_size
        if dialect.document:
            is_cut = _ends_badly(file, status.st_size, (b"}", b"]"))
            return Scan(signature, False, faults={Fault.CUT.name: [1, 0]} if is_cut else None), 0
        size, start = status.st_size, earlier.sound_up_to if earlier else 0
        has_grown = earlier and 0 < start < size <= start + allowance and _seal(file, start) == earlier.seal
        # One that was only skimmed is in use again, which earns it a whole reading.
        if earlier and has_grown and (earlier.is_whole or size > allowance):
            reading = Reading(dialect).read(_lines(file, max(0, start - _CONTEXT_BYTES), start), as_context=True)
            knows_the_chain = bool(reading.ids) or not dialect.id_key
            if not reading.read(_lines(file, start, size)).faults and knows_the_chain:
                return _sound(file, signature, size, earlier.is_whole), size - start
        if size > allowance:
            if _ends_badly(file, size):
                return Scan(signature, False, faults={Fault.CUT.name: [1, 0]}), 0
            return _sound(file, signature, size, False), 0
        reading = Reading(dialect).read(_lines(file, 0, size))
        if faults := {fault.name: seen for fault, seen in reading.faults.items()}:
            harms = {harm.name: line for harm, line in reading.harms.items()}
            has_records = reading.records > 0
            return Scan(signature, True, faults=faults, cwd=reading.cwd, has_records=has_records, harms=harms), size
        return _sound(file, signature, size, True), size


def _of_document(data: bytes, signature: int, document: Document) -> Scan:
    if damage := damage_in(data, document):
        return Scan(signature, True, faults={damage.fault.name: [1, damage.line]}, has_records=bool(damage.kept))
    return Scan(signature, True)


def _sound(file: BinaryIO, signature: int, size: int, is_whole: bool) -> Scan:
    if size and os.pread(file.fileno(), 1, size - 1) == b"\n":
        return Scan(signature, is_whole, size, _seal(file, size))
    return Scan(signature, is_whole)


def _end(file: BinaryIO, size: int) -> bytes:
    return os.pread(file.fileno(), min(size, _END_BYTES), max(0, size - _END_BYTES))


def _seal(file: BinaryIO, size: int) -> int:
    return zlib.crc32(_end(file, size), os.fstat(file.fileno()).st_ino & 0xFFFFFFFF)


def _ends_badly(file: BinaryIO, size: int, closers: tuple[bytes, ...] = (b"}",)) -> bool:
    end = _end(file, size)
    return b"\0" in end or not end.rstrip().endswith(closers)


def _lines(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    """Only a line feed ends a line. A record may hold U+2028."""
    file.seek(start)
    while start < end and (line := file.readline(end - start)):
        start += len(line)
        yield line
