"""Read an archive to its end, and verify all of it. Nothing is extracted by name."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

from healthd.archive import records
from healthd.archive.bounds import Bounds, links_in
from healthd.archive.container import CONTENTS, HISTORY, MANIFEST, SUMS, ArchiveError, Reader, sums
from healthd.archive.records import File, Manifest, Record

_MAX_SUMS_BYTES = 1024


class Extent(NamedTuple):
    start: int
    size: int


@dataclass(frozen=True)
class Archive:
    manifest: Manifest
    records: list[Record]
    sha: str
    """Of its history."""
    contents: dict[str, Extent]
    spool: IO[bytes]

    def read(self, sha: str) -> bytes:
        start, size = self.contents[sha]
        self.spool.seek(start)
        return self.spool.read(size)


def read_archive(stream: IO[bytes], spool: IO[bytes]) -> Archive:
    """`spool` is an empty file, which holds the contents meanwhile. Raises ArchiveError."""
    reader = Reader(stream)
    members = reader.members()
    head, tail = io.BytesIO(), io.BytesIO()
    manifest_sha = reader.copy(_size_of(next(members), MANIFEST, records.MAX_MANIFEST_BYTES), head)
    manifest = records.manifest_in(head.getvalue())
    contents: dict[str, Extent] = {}
    while (member := next(members, None)) and member[0].startswith(CONTENTS):
        name, sha = member[0], member[0].removeprefix(CONTENTS)
        extent = Extent(spool.tell(), _size_of(member, name, records.MAX_CONTENT_BYTES))
        if extent.start + extent.size > records.MAX_CONTENTS_BYTES or len(contents) >= records.MAX_RECORDS:
            raise _over(f"{records.MAX_CONTENTS_BYTES >> 30} GiB or {records.MAX_RECORDS:,} files")
        if reader.copy(extent.size, spool) != sha:
            raise ArchiveError(f"{name} is damaged: it does not match its hash")
        if contents.setdefault(sha, extent) is not extent:
            raise ArchiveError(f"it holds {name} twice")
    start = spool.tell()
    history_sha = reader.copy(_size_of(member, HISTORY, records.MAX_HISTORY_BYTES), spool)
    reader.copy(_size_of(next(members, None), SUMS, _MAX_SUMS_BYTES), tail)
    if extra := next(members, None):
        raise ArchiveError(f"it holds {extra[0]}, which does not belong there")
    if tail.getvalue() != sums(manifest_sha, history_sha):
        raise ArchiveError(f"it is damaged: {MANIFEST} or {HISTORY} does not match its hash")
    spool.seek(start)
    archive = Archive(manifest, list(_records_in(spool)), history_sha, contents, spool)
    _check_contents(archive)
    _check_bounds(archive)
    return archive


def _size_of(member: tuple[str, int] | None, name: str, limit: int) -> int:
    if member is None or member[0] != name:
        raise ArchiveError(f"it holds {member[0]} where {name} belongs" if member else f"it lacks {name}")
    if member[1] > limit:
        raise _over(f"{limit:,} bytes for {name}")
    return member[1]


def _records_in(history: IO[bytes]) -> Iterator[Record]:
    for number, line in enumerate(iter(lambda: history.readline(records.MAX_LINE_BYTES), b""), 1):
        if number > records.MAX_RECORDS:
            raise _over(f"{records.MAX_RECORDS:,} records")
        yield records.record_in(line if line.endswith(b"\n") else b"", f"line {number} of {HISTORY}")


def _check_contents(archive: Archive) -> None:
    files = [one for one in archive.records if isinstance(one, File) and one.copied]
    for file in files:
        if file.sha256 not in archive.contents or archive.contents[file.sha256].size != file.size:
            raise ArchiveError(f"it lacks the contents of {file.path}")
    if extra := archive.contents.keys() - {file.sha256 for file in files}:
        raise ArchiveError(f"it holds {CONTENTS}{min(extra)}, which no file names")


def _check_bounds(archive: Archive) -> None:
    bounds = Bounds(archive.manifest.home, (), links_in(archive.records))
    for record in archive.records:
        if fault := bounds.fault_in(record):
            raise ArchiveError(f"{record.path} {fault}")
        for link, place in bounds.escapes(record).items():
            raise ArchiveError(f"the link {link.path} would lead {record.path} to {place}")


def _over(limit: str) -> ArchiveError:
    return ArchiveError(f"it is over the limit of {limit}", "limit")
