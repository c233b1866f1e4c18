"""Work that may hang, as any read of a dead mount does, and the paths on which it may."""

import errno
import functools
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Generic, TypeVar

from healthd.system.platform import PLATFORM
from healthd.system.threads import run_on_a_thread

T = TypeVar("T")
FIRST_LIMIT = 1.0
_LIMIT_BESIDE_A_STALL = 0.05
_MOST_OVERDUE_ON_A_MOUNT = 32
_MAY_HANG = re.compile(r"fuse(\..*)?|nfs4?|cifs|smb3|smbfs|ceph|afs|lustre|davfs|webdav|afpfs|autofs|(mac|osx)fuse.*")
_REREAD_SECONDS = 10
_ASK_AGAIN_SECONDS = 0.001
_MOST_LINKS = 40


class Attempt(Generic[T]):
    """Runs on another thread, which does not keep the process alive."""

    def __init__(self, work: Callable[[], T], *, is_vital: bool = False) -> None:
        """When the system refuses a thread, vital work is done here, with no time limit. Other work fails."""
        self._outcome: Future[T] = Future()
        self._ended = threading.Event()
        try:
            run_on_a_thread(lambda: self._run(work), self._ended.set)
        except RuntimeError:
            if is_vital:
                self._run(work)
            else:
                self._outcome.set_exception(OSError(errno.EAGAIN, "the system refused a thread"))
            self._ended.set()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    def wait(self, seconds: float) -> None:
        self._ended.wait(max(0.0, seconds))

    def result(self, seconds: float) -> T:
        """Raises what the work raised, or TimeoutError if it is still running. It may be asked again."""
        self.wait(seconds)
        return self._outcome.result(timeout=0)

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._outcome.set_result(work())
        except Exception as error:
            self._outcome.set_exception(error)


_overdue: dict[tuple[str, str, str], Attempt[Any]] = {}


def in_time(path: str, doing: str, work: Callable[[], T], seconds: float | None = None, *, follow: bool = True) -> T:
    """Do `work` on a path, or raise TimeoutError. On a local disk, which does not hang, it is a plain call.

    Work that is overdue is not started again, and is waited for again only if `seconds` are given.
    """
    mount = remote_mount_of(path, follow=follow)
    if mount is None:
        return work()
    for key, attempt in _overdue.copy().items():
        if not attempt.is_running:
            _overdue.pop(key, None)
    key = (mount, path, doing)
    earlier: Attempt[T] | None = _overdue.get(key)
    # A dead mount costs one wait and a few threads, not one of each for every file on it.
    stalled = sum(other == mount for other, _, _ in _overdue.copy())
    if earlier is None and stalled >= _MOST_OVERDUE_ON_A_MOUNT:
        raise TimeoutError
    if seconds is None:
        seconds = 0 if earlier else _LIMIT_BESIDE_A_STALL if stalled else FIRST_LIMIT
    attempt = earlier or Attempt(work)
    try:
        return attempt.result(seconds)
    except TimeoutError:
        _overdue[key] = attempt
        raise


def status_of(path: Path | str, *, follow: bool = True) -> os.stat_result:
    """`os.stat`, which raises TimeoutError where that would hang."""
    name = str(path)
    if not has_remote_mounts():
        return os.stat(name, follow_symlinks=follow)
    return in_time(name, "stat" if follow else "lstat", lambda: os.stat(name, follow_symlinks=follow), follow=follow)


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    """`os.scandir`, which raises TimeoutError where that would hang."""
    return in_time(folder, "list", lambda: list(os.scandir(folder)))


def has_remote_mounts() -> bool:
    return bool(_mount_table().points())


def remote_mount_of(path: str, *, follow: bool = True) -> str | None:
    """The network or FUSE mount that a path leads onto. Finding out touches no such mount."""
    points = _mount_table().points()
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


class _MountTable:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._points: frozenset[str] = frozenset()
        self._read_at = self._asked_at = -float("inf")
        self._has_changed = PLATFORM.watch_mounts()

    def points(self) -> frozenset[str]:
        # A pass over thousands of files would else ask the kernel once for each.
        if time.monotonic() - self._asked_at < _ASK_AGAIN_SECONDS:
            return self._points
        with self._lock:
            if self._has_changed() or time.monotonic() - self._read_at > _REREAD_SECONDS:
                remote = frozenset(point for point, kind in PLATFORM.mounts() if _MAY_HANG.fullmatch(kind))
                self._points = remote - {"/"}
                self._read_at = time.monotonic()
            self._asked_at = time.monotonic()
            return self._points


_mount_table = functools.cache(_MountTable)
