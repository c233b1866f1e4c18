"""One way to write: temporary file, fsync, rename, fsync of the folder."""

import contextlib
import ctypes
import errno
import fcntl
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_LINUX = sys.platform == "linux"
_AT_FDCWD = -100
_NO_REPLACE = 1 if _LINUX else 4
_EXCHANGE = 2
_COPYFILE_XATTR = 4
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


@contextlib.contextmanager
def step(doing: str) -> Iterator[None]:
    """Make an OSError name the step that failed."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"could not {doing}: {error.strerror or error}") from error


def flush(descriptor: int) -> None:
    """`os.fsync`, which on macOS would leave the data in the drive's cache."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # Network file systems have only the plain one.
            if error.errno not in (*_UNSUPPORTED, errno.EOPNOTSUPP, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def write_new(
    path: Path | str,
    data: bytes,
    mode: int = 0o600,
    owner: tuple[int, int] | None = None,
    like: Path | None = None,
    *,
    durable: bool = True,
) -> None:
    """Create `path`, which must not exist, and flush it. On failure nothing is left.

    It gets the extended attributes of the file `like`, as far as the system allows.
    """
    with step(f"create {path}"):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with step(f"write {path}"):
            try:
                _fill(descriptor, data, mode, owner, like)
                if durable:
                    flush(descriptor)
            finally:
                os.close(descriptor)
    except BaseException:
        Path(path).unlink(missing_ok=True)
        raise


def _fill(descriptor: int, data: bytes, mode: int, owner: tuple[int, int] | None, like: Path | None) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
    if owner is not None and owner != ((status := os.fstat(descriptor)).st_uid, status.st_gid):
        os.fchown(descriptor, *owner)
    # Before the mode, since a read-only file takes none.
    if like is not None:
        with contextlib.suppress(OSError):
            _copy_attributes(like, descriptor)
    os.fchmod(descriptor, mode)


def _copy_attributes(source: Path, descriptor: int) -> None:
    if hasattr(os, "listxattr"):
        for name in os.listxattr(source):
            with contextlib.suppress(OSError):
                os.setxattr(descriptor, name, os.getxattr(source, name))
    elif fcopyfile := _system_function("fcopyfile"):
        original = os.open(source, os.O_RDONLY | os.O_NONBLOCK)
        fcopyfile(original, descriptor, None, _COPYFILE_XATTR)
        os.close(original)


def write_atomic(path: Path, data: bytes, mode: int = 0o600, *, durable: bool = True) -> None:
    """Replace `path`, so that a reader finds it wholly old or wholly new. If `durable`, so does one after a crash."""
    temporary = path.with_name(f".{os.urandom(8).hex()}.tmp")
    write_new(temporary, data, mode, durable=durable)
    try:
        with step(f"replace {path}"):
            os.replace(temporary, path)
    except OSError:
        temporary.unlink(missing_ok=True)
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    sync_path(folder, os.O_DIRECTORY)


def sync_path(path: Path | str, flags: int = 0) -> None:
    with step(f"flush {path}"):
        descriptor = os.open(path, os.O_RDONLY | flags)
        try:
            flush(descriptor)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
        finally:
            os.close(descriptor)


def rename_if_absent(source: Path | str, target: Path) -> None:
    """Raises FileExistsError rather than replace anything."""
    if not _rename(source, target, _NO_REPLACE):
        os.link(source, target, follow_symlinks=False)
        os.unlink(source)


def exchange(one: Path, other: Path) -> None:
    """Swap two files. `other` never goes missing, and the file that was there survives as `one`."""
    if _rename(one, other, _EXCHANGE):
        return
    keep = one.with_name(one.name + ".old")
    os.link(other, keep, follow_symlinks=False)
    os.replace(one, other)
    os.replace(keep, one)


@functools.cache
def _system_function(name: str) -> Any:
    return getattr(ctypes.CDLL(None, use_errno=True), name, None)


def _rename(source: Path | str, target: Path, flags: int) -> bool:
    """False where the system or the file system has no such rename."""
    function = _system_function("renameat2" if _LINUX else "renamex_np")
    if function is None:
        return False
    old, new = os.fsencode(source), os.fsencode(target)
    if (function(_AT_FDCWD, old, _AT_FDCWD, new, flags) if _LINUX else function(old, new, flags)) == 0:
        return True
    code = ctypes.get_errno()
    if code in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code), str(target))
