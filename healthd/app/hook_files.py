"""The small files that reports leave for hooks, so that a hook needs neither the store nor the daemon.

Every hook call imports this. `json`, `re`, `typing` and `pathlib` would each cost half of Python's own start.
"""

import _json
import os
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
HOME = "~"
_KEPT_SECONDS = 14 * 86400


class _Decoding:
    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def decode(data: bytes) -> "dict[str, Any]":
    """A JSON object, through the scanner behind `json.loads`. Anything else counts as an empty one."""
    try:
        scan: Any = _json.make_scanner(_Decoding())  # type: ignore[arg-type]
    except (AttributeError, TypeError):
        # The scanner is private, and a later Python may ask more of it.
        import json

        scan = json.JSONDecoder(strict=False).raw_decode
    try:
        value = scan(data.decode("utf-8-sig" if data[:1] == b"\xef" else "utf-8", "replace").lstrip(), 0)[0]
    except Exception:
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

    def read(self, kind: str, subject: str) -> "dict[str, Any]":
        """With `written`, the time of the file. Empty if there is none."""
        try:
            with open(os.open(self.file(kind, subject), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                facts, written = decode(file.read()), os.fstat(file.fileno()).st_mtime
        except OSError:
            return {}
        return {**facts, "written": written} if facts.get("subject") == subject else {}

    def write(self, kind: str, subject: str, facts: "dict[str, Any]") -> None:
        import _thread
        import json

        self.make_folder()
        temporary = f"{self._folder}/.{os.getpid()}-{_thread.get_ident()}"
        try:
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                file.write(json.dumps({"subject": subject, **facts}))
            os.replace(temporary, self.file(kind, subject))
        finally:
            _remove(temporary)

    def make_folder(self) -> None:
        if not os.path.isdir(self._folder):
            os.makedirs(os.path.dirname(self._folder), 0o700, exist_ok=True)
            os.makedirs(self._folder, 0o700, exist_ok=True)

    def forget(self, subject: str) -> None:
        for kind in ("limits", "news", "root"):
            _remove(self.file(kind, subject))

    def prune(self, now: float) -> None:
        for entry in list(os.scandir(self._folder)):
            try:
                if entry.stat().st_mtime < now - _KEPT_SECONDS:
                    os.unlink(entry.path)
            except OSError:
                continue


def _remove(file: str) -> None:
    try:
        os.unlink(file)
    except OSError:
        return
