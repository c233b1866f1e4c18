"""The small files that reports leave for hooks, so that a hook needs neither the store nor the daemon.

Every hook call imports this, and a quiet one has no time for `typing`, `pathlib` or `fallbacks`.
"""

import contextlib
import json
import os
import time
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Facts = dict[str, "Any"]
FORMAT = 1
HOME = "~"
_KEPT_SECONDS = 14 * 86400


def decode(data: bytes) -> Facts:
    """The JSON object that `data` starts with. Anything else counts as an empty one."""
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(data.decode("utf-8-sig", "replace").lstrip())
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def stamp(files: list[str], folders: list[str], seen: "dict[str, tuple[int, Any]] | None" = None) -> int:
    """A number that changes with the files, and with the names in the folders.

    `seen` has the signatures that files had when they were judged, which may be older than the present ones.
    """
    known = seen or {}
    return hash((*(known[file][0] if file in known else _signature(file) for file in files), *map(_names, folders)))


def _signature(path: str) -> int:
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _names(folder: str) -> int:
    try:
        return zlib.crc32(b"/".join(sorted(os.listdir(os.fsencode(folder)))))
    except OSError:
        return -1


class HookFiles:
    """A file is named by its kind and its subject, which is a folder, HOME or an agent's session."""

    def __init__(self, state: str) -> None:
        self._folder = os.path.join(state, "briefs")

    def file(self, kind: str, subject: str) -> str:
        name = subject.encode("utf-8", "backslashreplace")
        return f"{self._folder}/{kind}-{FORMAT}-{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}"

    def read(self, kind: str, subject: str) -> Facts:
        """With `written`, the time of the file. Empty if there is none."""
        try:
            with open(os.open(self.file(kind, subject), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                facts, written = decode(file.read()), os.fstat(file.fileno()).st_mtime
        except OSError:
            return {}
        return {**facts, "written": written} if facts.get("subject") == subject else {}

    def write(self, kind: str, subject: str, facts: Facts) -> None:
        from pathlib import Path

        from fallbacks.durable import write_atomic

        self.make_folder()
        write_atomic(Path(self.file(kind, subject)), json.dumps({"subject": subject, **facts}).encode(), durable=False)

    def make_folder(self) -> None:
        for folder in (os.path.dirname(self._folder), self._folder):
            os.makedirs(folder, 0o700, exist_ok=True)

    def forget(self, subject: str) -> None:
        for kind in ("limits", "news", "root"):
            with contextlib.suppress(OSError):
                os.unlink(self.file(kind, subject))

    def prune(self) -> None:
        remove_old_files(self._folder, _KEPT_SECONDS)


def remove_old_files(folder: str, seconds: float) -> None:
    for entry in list(os.scandir(folder)):
        with contextlib.suppress(OSError):
            if entry.stat().st_mtime < time.time() - seconds:
                os.unlink(entry.path)
