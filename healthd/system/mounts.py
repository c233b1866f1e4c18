"""Which paths may hang: those that lead onto a network or FUSE mount. Finding out touches no such mount."""

import functools
import os
import re
import threading
import time

from healthd.system.platform import PLATFORM

_MAY_HANG = re.compile(r"fuse(\..*)?|nfs4?|cifs|smb3|smbfs|ceph|afs|lustre|davfs|webdav|afpfs|autofs|(mac|osx)fuse.*")
_REREAD_SECONDS = 10
_MOST_LINKS = 40


def remote_mount_of(path: str, *, follow: bool = True) -> str | None:
    points = _table().points()
    if not points:
        return None
    folder, name = os.path.split(os.path.abspath(path))
    real, mount = _walked(folder, points, int(time.monotonic()))
    if not mount and not follow:
        return whole if (whole := os.path.join(real, name)) in points else None
    return mount or _walk(real, name, points)[1]


@functools.lru_cache(maxsize=256)
def _walked(folder: str, points: frozenset[str], _second: int) -> tuple[str, str | None]:
    return _walk("/", folder, points)


def _walk(here: str, rest: str, points: frozenset[str]) -> tuple[str, str | None]:
    """Resolve links one name at a time, and stop short of any of the mount `points`."""
    names, links = rest.split("/")[::-1], 0
    while names and links < _MOST_LINKS:
        step = os.path.normpath(os.path.join(here, names.pop()))
        if step in points:
            return step, step
        try:
            target = os.readlink(step)
        except (OSError, ValueError):
            here = step
        else:
            here, links = "/" if target.startswith("/") else here, links + 1
            names += target.split("/")[::-1]
    return here, None


class _Table:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._points: frozenset[str] = frozenset()
        self._read_at = -float("inf")
        self._has_changed = PLATFORM.watch_mounts()

    def points(self) -> frozenset[str]:
        with self._lock:
            if self._has_changed() or time.monotonic() - self._read_at > _REREAD_SECONDS:
                remote = frozenset(point for point, kind in PLATFORM.mounts() if _MAY_HANG.fullmatch(kind))
                self._points = remote - {"/"}
                self._read_at = time.monotonic()
            return self._points


_table = functools.cache(_Table)
