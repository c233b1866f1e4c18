"""Linux, where inotify, leases and /proc answer sooner and more exactly than the portable back end."""

import contextlib
import ctypes
import errno
import fcntl
import functools
import logging
import os
import re
import select
import signal
import struct
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from healthd.system.events import Source
from healthd.system.portable import Portable

_MOUNTS = "/proc/self/mountinfo"
_OWN_UNIT = re.compile(rb"/(healthd[^/\n]*\.service)$", re.MULTILINE)
_M_ARENA_MAX, _M_MMAP_THRESHOLD = -8, -3
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES = -100, 0x800, 256
_FLUSHED_ONE_BY_ONE = 64
_log = logging.getLogger(__name__)


class Linux(Portable):
    chown_has_from = True

    def event_source(self) -> Source:
        try:
            from healthd.system.events.inotify import InotifySource

            return InotifySource()
        except (ImportError, AttributeError, TypeError) as error:
            _log.warning("Using watchdog's slower observer, since its inotify layer has changed: %s", error)
            return super().event_source()

    def command_lines(self) -> Iterator[tuple[int, list[str]]]:
        # Every repair waits for this, and psutil takes several times as long.
        for pid in _pids():
            if line := _read(f"/proc/{pid}/cmdline"):
                yield pid, os.fsdecode(line).removesuffix("\0").split("\0")

    def start_ticks(self, pid: int) -> int | None:
        # The second field is the program's name, which may hold anything.
        fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        return int(fields[19]) if len(fields) > 19 else None

    def pid_namespace(self) -> int | None:
        try:
            return os.stat("/proc/self/ns/pid").st_ino
        except OSError:
            return None

    def known_inside_as(self, pid: int) -> Iterator[int]:
        for outer in _pids():
            pids = _read(f"/proc/{outer}/status").partition(b"\nNSpid:")[2].partition(b"\n")[0].split()
            if len(pids) > 1 and int(pids[-1]) == pid:
                yield outer

    def unit_of(self, pid: int | None) -> str:
        found = _OWN_UNIT.search(_read(f"/proc/{pid}/cgroup"))
        return os.fsdecode(found[1]) if found else ""

    def is_open_for_writing(self, path: Path) -> bool:
        """The kernel grants a read lease only while there is no writer."""
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            return False
        try:
            # A writer that arrives during the lease raises SIGIO, which kills. SIGURG is ignored by default.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            # NFS answers EAGAIN whether or not there is a writer.
            return (error.errno == errno.EAGAIN and not self._is_remote(path)) or super().is_open_for_writing(path)
        finally:
            os.close(descriptor)
        return False

    def is_in_use(self, path: Path) -> bool:
        return self.is_open_for_writing(path) or _is_locked(path)

    def born_at(self, folder: str) -> float | None:
        status, statx = ctypes.create_string_buffer(_STATX_BYTES), getattr(_libc(), "statx", None)
        if statx is None or statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, status) != 0:
            return None
        mask, seconds, nanoseconds = struct.unpack_from("I76xqI", status)
        return float(seconds + nanoseconds / 1e9) if mask & _STATX_BTIME else None

    def flush_all(self, paths: Collection[str]) -> None:
        """Flushing a whole file system once costs less than flushing many of its files."""
        if len(paths) <= _FLUSHED_ONE_BY_ONE:
            super().flush_all(paths)
            return
        for folder in {os.stat(one).st_dev: one for one in {path.rpartition("/")[0] or "/" for path in paths}}.values():
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                if _libc().syncfs(descriptor) != 0:
                    raise OSError(ctypes.get_errno(), f"could not flush {folder}: {os.strerror(ctypes.get_errno())}")
            finally:
                os.close(descriptor)

    def mounts(self) -> list[tuple[str, str]]:
        lines = _read(_MOUNTS).split(b"\n")[:-1]
        rows = [(line.split(b" ")[4], line.partition(b" - ")[2].partition(b" ")[0]) for line in lines]
        unescape = functools.partial(re.sub, rb"\\([0-7]{3})", lambda found: bytes([int(found[1], 8)]))
        return [(os.fsdecode(unescape(point)), os.fsdecode(kind)) for point, kind in rows] or super().mounts()

    def watch_mounts(self) -> Callable[[], bool]:
        changes = select.poll()
        with contextlib.suppress(OSError):
            # The kernel flags this file whenever something is mounted or unmounted.
            changes.register(os.open(_MOUNTS, os.O_RDONLY), select.POLLPRI)
        return lambda: bool(changes.poll(0))

    def keep_heap_small(self) -> None:
        """glibc gives each thread a heap of its own, and short-lived threads leave theirs resident."""
        with contextlib.suppress(AttributeError, OSError):
            _libc().mallopt(_M_ARENA_MAX, 1)
            # Unless this is set, glibc raises it, and each large table that Python rebuilds leaves a resident hole.
            _libc().mallopt(_M_MMAP_THRESHOLD, 128 * 2**10)

    def give_back_memory(self) -> None:
        with contextlib.suppress(AttributeError):
            _libc().malloc_trim(0)

    def _is_remote(self, path: Path) -> bool:
        real = os.path.realpath(path)
        remote = (point for point, kind in self.mounts() if kind.startswith(("nfs", "cifs", "smb")))
        return any(real.startswith(point.rstrip("/") + "/") for point in remote)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _is_locked(path: Path) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    file_id = b" %02x:%02x:%d " % (os.major(status.st_dev), os.minor(status.st_dev), status.st_ino)
    return any(file_id in line and b"LEASE" not in line for line in _read("/proc/locks").splitlines())


def _pids() -> Iterator[int]:
    return map(int, filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()))


def _read(path: str) -> bytes:
    """Empty if the process has ended, or /proc is not mounted."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""
