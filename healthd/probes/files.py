"""Read a path without being caught by what may be there: a FIFO, a device, a huge file, a dead mount."""

import errno
import os
import re
import stat
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from healthd.model import MAX_FILE_BYTES, FileState, Kind
from healthd.system.deadline import has_remote_mounts, in_time, remote_mount_of, status_of

ANY_SIZE = 2**40
TOO_SLOW = "it does not answer in time"
_STALLED = -2
_CREDENTIALS = re.compile(
    r"(?i)\.env(\.(?!example|sample|template).*)?|\.?credentials(\.(?!(py|[cm]?js|ts|go|rs)$)\w+)?"
    r"|auth(-profiles)?\.json|oauth_creds\.json"
    r"|\.netrc|\.npmrc|\.pypirc|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx)"
)
_Place = TypeVar("_Place")
T = TypeVar("T")


def or_none(look: Callable[[_Place], T], path: _Place) -> T | None:
    """What a call such as `os.lstat` or `status_of` gives, or None if the system refuses it or it times out."""
    try:
        return look(path)
    except OSError:
        return None


def signature(path: Path | str) -> int | None:
    """A number that changes whenever the file does, or None if nothing is there."""
    try:
        status = status_of(path)
    except TimeoutError:
        return _STALLED
    except OSError:
        return None
    return signature_from(status)


def signature_from(status: os.stat_result) -> int:
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def answers(path: str) -> bool:
    """Whether a plain `os.stat` of it would return."""
    return remote_mount_of(path) is None or signature(path) != _STALLED


def exists(path: Path | str) -> bool:
    """`os.path.lexists`. What does not answer is not known to be gone."""
    try:
        status_of(path, follow=False)
    except (OSError, ValueError) as error:
        return isinstance(error, TimeoutError)
    return True


def is_folder(path: Path | str) -> bool:
    """`os.path.isdir`. What does not answer is no folder to look into."""
    try:
        return stat.S_ISDIR(status_of(path).st_mode)
    except (OSError, ValueError):
        return False


def has_content(path: Path) -> bool:
    status = or_none(status_of, path)
    return status is not None and stat.S_ISREG(status.st_mode) and status.st_size > 0


def modified_ns(path: Path) -> int:
    """0 if it is gone, or does not answer."""
    status = or_none(status_of, path)
    return status.st_mtime_ns if status else 0


def signature_of(state: FileState) -> int:
    """What `signature` gave for the file when this state was read."""
    return hash((state.inode, len(state.data), state.mtime_ns, state.ctime_ns))


def read_state(
    path: Path, *, follow: bool = True, limit: int = MAX_FILE_BYTES, seconds: float | None = None
) -> FileState:
    """`seconds` is a longer time limit than the usual one."""
    if not has_remote_mounts():
        return _read_state(path, follow, limit)
    try:
        return in_time(
            str(path), f"read {follow} {limit}", lambda: _read_state(path, follow, limit), seconds, follow=follow
        )
    except TimeoutError:
        return FileState(Kind.UNREAD, problem=TOO_SLOW)


def _read_state(path: Path | str, follow: bool, limit: int) -> FileState:
    link, path = None, os.fspath(path)
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            link = os.readlink(path)
            if not follow:
                return FileState(Kind.LINK, link=link)
            status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            what = "a folder" if stat.S_ISDIR(status.st_mode) else "a FIFO, socket or device"
            return FileState(Kind.OTHER, link=link, problem=what)
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if status.st_size > limit or not stat.S_ISREG(status.st_mode):
                return FileState(Kind.UNREAD, link=link, problem=f"it is over the limit of {limit >> 20} MiB")
            # A file under /proc reports no size, and may never end.
            data = os.read(descriptor, status.st_size + 1) if status.st_size else b""
            if len(data) != status.st_size:
                with open(descriptor, "rb", buffering=0, closefd=False) as file:
                    data += file.readall() or b""
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        return FileState(Kind.MISSING, link=link)
    except BlockingIOError:
        # Another process holds a lease on it, and is slow to give that up.
        return FileState(Kind.UNREAD, link=link, problem=TOO_SLOW)
    except OSError as error:
        if error.errno == errno.ELOOP:
            return FileState(Kind.OTHER, link=link, problem="a loop of symlinks")
        return FileState(Kind.UNREAD, link=link, problem=str(error.strerror).lower())
    return FileState(
        Kind.FILE,
        data,
        link,
        stat.S_IMODE(status.st_mode),
        (status.st_uid, status.st_gid),
        status.st_ino,
        status.st_mtime_ns,
        status.st_ctime_ns,
    )


def is_within(path: Path | str, folder: Path | str) -> bool:
    """By name alone: resolve symlinks first where they matter."""
    inner, outer = str(path), str(folder)
    return inner == outer or inner.startswith(outer.rstrip("/") + "/")


def is_inside(real: Path | str, root: Path) -> bool:
    """Within a workspace, and not in git's own folder."""
    return is_within(real, root) and "/.git/" not in f"{str(real)[len(str(root)) :].lower()}/"


def is_credentials(name: str) -> bool:
    return _CREDENTIALS.fullmatch(name) is not None


def nearest_folder(path: Path) -> Path:
    """`path` if it is a folder, or else its closest ancestor that exists."""
    return next((folder for folder in (path, *path.parents) if is_folder(folder)), path)
