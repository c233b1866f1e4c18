"""An archive's file: private from its first byte, and under its name only when it is whole."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from fallbacks.durable import flush, rename_if_absent, step, sync_folder
from healthd.archive.container import ArchiveError, Reader
from healthd.archive.records import MAX_MANIFEST_BYTES, manifest_in
from healthd.errors import HealthdError


@contextlib.contextmanager
def new_archive(path: Path, store_name: str) -> Iterator[IO[bytes]]:
    """It replaces only an empty file, or an earlier archive of the same store."""
    if not path.parent.is_dir():
        raise HealthdError("no_such_folder", f"{path.parent} is not a folder, or is not mounted.")
    _is_replaced(path, store_name)
    temporary = path.with_name(f".healthd-{store_name}-{os.urandom(4).hex()}.part")
    try:
        with step(f"write {path}"):
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                yield file
                file.flush()
                flush(file.fileno())
            if _is_replaced(path, store_name):
                temporary.replace(path)
            else:
                _name(temporary, path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
    sync_folder(path.parent)


def unfinished_in(folder: Path, store_name: str) -> list[Path]:
    return list(folder.glob(f".healthd-{store_name}-{'[0-9a-f]' * 8}.part"))


def store_of(path: Path) -> str | None:
    """The name of the store that wrote the file, if it is an archive and no link."""
    with contextlib.suppress(OSError, ArchiveError):
        if stat.S_ISREG(path.lstat().st_mode):
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                reader, manifest = Reader(file), io.BytesIO()
                reader.copy(min(next(reader.members())[1], MAX_MANIFEST_BYTES), manifest)
                return manifest_in(manifest.getvalue()).store
    return None


def _is_replaced(path: Path, store_name: str) -> bool:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return False
    writer = store_of(path)
    if writer == store_name or (stat.S_ISREG(status.st_mode) and status.st_size == 0):
        return True
    if stat.S_ISREG(status.st_mode):
        # As when `export` is typed for `import`, on the new machine.
        what = "is the archive of another history" if writer else "exists, and is not an archive of this history"
    else:
        what = "is a link" if stat.S_ISLNK(status.st_mode) else "is not a plain file"
    raise HealthdError("exists", f"{path} {what}, so it was left alone. Choose another name, or `-` for a pipe.")


def _name(temporary: Path, path: Path) -> None:
    try:
        rename_if_absent(temporary, path)
    except OSError:
        if os.path.lexists(path):
            raise
        # Some network and FUSE file systems have neither that rename nor hard links.
        temporary.rename(path)
