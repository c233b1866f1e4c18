"""The back end for any POSIX system, on psutil and watchdog's public observer."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import psutil

from fallbacks.durable import sync_path
from healthd.system.events import Source
from healthd.system.waiting import wait_until

_READING_SECONDS = 0.2
# Not `html.escape`, whose import would keep a table of all entities in the daemon.
_IN_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "\\\\"})
_listing = threading.local()


class Portable:
    service_manager = "systemd"
    clear_immutable = "chattr -i"
    chown_has_from = False
    """Whether `chown --from` can spare the files of other owners."""

    def event_source(self) -> Source:
        """Raises OSError or RuntimeError if the system gives no events."""
        from healthd.system.events.observer import ObserverSource

        return ObserverSource()

    def command_lines(self) -> Iterator[tuple[int, list[str]]]:
        """Of each process, by its id."""
        return ((one.pid, one.info["cmdline"] or []) for one in psutil.process_iter(["cmdline"]))

    def start_ticks(self, pid: int) -> int | None:
        """When a process started, as Linux counts it, which tells it from a later one with the same id."""
        return None

    def pid_namespace(self) -> int | None:
        return None

    def known_inside_as(self, pid: int) -> Iterator[int]:
        """The processes that have this pid in a container below us."""
        return iter(())

    def unit_of(self, pid: int | None) -> str:
        """The systemd unit of healthd's that the process runs in, if any."""
        return ""

    @contextlib.contextmanager
    def open_files_listed_once(self) -> Iterator[None]:
        """For a thread that asks about thousands of files, where each answer would search every process."""
        _listing.once = functools.cache(_open_files)
        try:
            yield
        finally:
            del _listing.once

    def is_open_for_writing(self, path: Path) -> bool:
        return any(mode != "r" for _, mode in _openers(path))

    def is_in_use(self, path: Path) -> bool:
        """Open for writing, or locked. Locks cannot be listed here, but whoever holds one keeps the file open."""
        # A reader, such as the daemon, is done in a moment.
        return not wait_until(lambda: set(_openers(path)) <= {(os.getpid(), "r")}, _READING_SECONDS)

    def born_at(self, folder: str) -> float | None:
        """When it was made, where the file system records that."""
        try:
            return getattr(os.stat(folder), "st_birthtime", None)
        except OSError:
            return None

    def flush_all(self, paths: Collection[str]) -> None:
        """Make these files and folders durable. Raises OSError."""
        for path in paths:
            sync_path(path)

    def mounts(self) -> list[tuple[str, str]]:
        """Each mount point, with its type of file system."""
        return [(one.mountpoint, one.fstype) for one in psutil.disk_partitions(all=True)]

    def watch_mounts(self) -> Callable[[], bool]:
        """A function that says whether the mounts are known to have changed since it was last called."""
        return lambda: False

    def keep_heap_small(self) -> None:
        """Keep a process with many short-lived threads small."""

    def give_back_memory(self) -> None:
        """Return what has been freed to the system."""

    def system_settings(self, *, etc: str, library: str) -> str:
        """The folder of a program's settings for all users, by its name here and on macOS."""
        return f"/etc/{etc}"

    def has_screen(self) -> bool:
        return any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))

    def desktop_notice(self, title: str, body: str, urgency: str) -> list[str]:
        """The command that shows one."""
        # The body is read as markup, after notify-send has read its backslashes.
        body = body.translate(_IN_MARKUP)
        return ["notify-send", "--app-name=healthd", f"--urgency={urgency}", "--", title, body]


def _openers(path: Path) -> list[tuple[int, str]]:
    listed: dict[str, list[tuple[int, str]]] = getattr(_listing, "once", _open_files)()
    return listed.get(os.path.realpath(path), [])


def _open_files() -> dict[str, list[tuple[int, str]]]:
    """Each opener's pid and mode. Where psutil knows no mode, as on macOS, any reader may be a writer."""
    found: dict[str, list[tuple[int, str]]] = {}
    for process in psutil.process_iter(["open_files"]):
        for one in process.info["open_files"] or ():
            found.setdefault(one.path, []).append((process.pid, getattr(one, "mode", "w")))
    return found
