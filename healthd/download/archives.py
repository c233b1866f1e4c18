"""Read a tar file, a zip file or a folder into memory. No entry is ever extracted under its own name."""

import functools
import gzip
import io
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.errors import HealthdError
from healthd.layouts.bmad.releases import Shipped
from healthd.probes.globs import NEVER_ENTERED

MOST_ENTRIES = 20_000


class _Entry(NamedTuple):
    name: str
    size: int
    mode: int
    read: Callable[[], bytes] | None
    """None for a folder, a link or a device."""


def read_archive(data: bytes, limit: int) -> dict[str, Shipped]:
    try:
        files = _collect(_zip(data) if data.startswith(b"PK") else _tar(data, limit), limit)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        why = str(error).splitlines()[0]
        raise HealthdError("bad_archive", f"It is not a whole tar or zip archive: {why}") from None
    if len({name.partition("/")[0] for name in files}) == 1 and all("/" in name for name in files):
        return {name.partition("/")[2]: one for name, one in files.items()}
    return files


def read_folder(folder: Path, limit: int) -> dict[str, Shipped]:
    return _collect(_walk(folder), limit)


def _collect(entries: Iterator[_Entry], limit: int) -> dict[str, Shipped]:
    files, total = {}, 0
    for count, entry in enumerate(entries, 1):
        parts = [part for part in entry.name.replace("\\", "/").split("/") if part not in ("", ".")]
        if entry.name.startswith(("/", "\\")) or ".." in parts or "\0" in entry.name:
            raise HealthdError("bad_archive", f"The archive is refused: its entry {entry.name} leads outside it.")
        total += entry.size
        if total > limit or count > MOST_ENTRIES:
            raise _too_large(limit)
        if entry.read and parts:
            files["/".join(parts)] = Shipped(entry.read(), bool(entry.mode & 0o100))
    return files


def _tar(data: bytes, limit: int) -> Iterator[_Entry]:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    if len(data) > limit:
        raise _too_large(limit)
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for member in archive:
            file = archive.extractfile(member) if member.isreg() else None
            yield _Entry(member.name, member.size, member.mode, file.read if file else None)


def _zip(data: bytes) -> Iterator[_Entry]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for info in archive.infolist():
            mode = info.external_attr >> 16
            is_plain = not info.is_dir() and stat.S_IFMT(mode) in (0, stat.S_IFREG)
            with archive.open(info) as file:
                # The stated size bounds the read, whatever the data would inflate to.
                read = functools.partial(file.read, info.file_size)
                yield _Entry(info.filename, info.file_size, mode, read if is_plain else None)


def _walk(top: Path) -> Iterator[_Entry]:
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name not in NEVER_ENTERED]
        for path in (Path(folder, name) for name in names):
            status = path.lstat()
            read = path.read_bytes if stat.S_ISREG(status.st_mode) else None
            yield _Entry(str(path.relative_to(top)), status.st_size, status.st_mode, read)


def _too_large(limit: int) -> HealthdError:
    return HealthdError(
        "limit", f"The release is refused: it holds over {limit / 2**20:g} MiB or {MOST_ENTRIES} files."
    )
