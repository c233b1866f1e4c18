"""What an archive of format 1 says: its manifest, and the lines of its history. A released format never changes."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from healthd.archive.container import MANIFEST, NOT_OURS, ArchiveError

FORMAT = 1
HOME_SCOPE = "~"
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_HISTORY_BYTES = 512 * 2**20
MAX_LINE_BYTES = 2**17
MAX_RECORDS = 1_000_000
MAX_CONTENT_BYTES = 512 * 2**20
MAX_CONTENTS_BYTES = 16 * 2**30
_PROGRAM = "healthd"
_MAX_PATH_BYTES = 4096
_YEAR_9999 = 253_370_764_800
_ODD_PART = re.compile(r"/\.{0,2}(/|\Z)")


class Manifest(NamedTuple):
    store: str
    """Names the store that it came from."""
    at: float
    home: str
    registered: list[str]
    links_left_out: list[str]
    """Links that led out of the home or their workspace. The files behind them are kept as plain files."""


class File(NamedTuple):
    """One version."""

    scope: str
    path: str
    at: float
    seen_at: float
    sha256: str
    size: int
    copied: bool
    """Whether its bytes are in the archive."""
    good: bool
    mode: int | None
    mtime_ns: int
    link: str | None


class Deletion(NamedTuple):
    scope: str
    path: str
    at: float
    until: float | None
    batch: float


class FolderLink(NamedTuple):
    scope: str
    path: str
    at: float
    until: float | None
    link: str
    batch: float | None
    """Set if it was deleted."""


class Folder(NamedTuple):
    """One that not everybody could read."""

    scope: str
    path: str
    mode: int


Record = File | Deletion | FolderLink | Folder
_KINDS: dict[str, type[Record]] = {"file": File, "deletion": Deletion, "folder_link": FolderLink, "folder": Folder}
_NEVER_NULL: dict[type, str] = {Deletion: "batch", FolderLink: "link", Folder: "mode"}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_Parsed = TypeVar("_Parsed", bound=Manifest | Record)


def manifest_bytes(manifest: Manifest) -> bytes:
    return json.dumps({"program": _PROGRAM, "format": FORMAT, **manifest._asdict()}, indent=2).encode() + b"\n"


def manifest_in(data: bytes) -> Manifest:
    facts = _object_in(data)
    number = facts.pop("format", None)
    if facts.pop("program", None) != _PROGRAM or type(number) is not int or number < 1:
        raise ArchiveError(NOT_OURS)
    if number > FORMAT:
        raise ArchiveError(f"it has format {number}, from a newer healthd; upgrade this one", "newer_archive")
    return _checked(Manifest, facts, MANIFEST)


def line_of(record: Record) -> bytes:
    return json.dumps({"kind": _NAMES[type(record)], **record._asdict()}).encode() + b"\n"


def record_in(line: bytes, where: str) -> Record:
    facts = _object_in(line)
    if (kind := _KINDS.get(str(facts.pop("kind", "")))) is None:
        raise ArchiveError(f"{where} is not a record")
    return _checked(kind, facts, where)


def is_path(value: object) -> bool:
    """Absolute, and with no part that is empty, `.` or `..`."""
    return (
        isinstance(value, str) and _is_text(value) and value[0] == "/" and (value == "/" or not _ODD_PART.search(value))
    )


def _is_text(value: object) -> bool:
    try:
        name = os.fsencode(value) if isinstance(value, str) else b""
    except UnicodeError:
        return False
    return 0 < len(name) <= _MAX_PATH_BYTES and b"\0" not in name and os.fsdecode(name) == value


def _is_time(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < _YEAR_9999


def _are_paths(value: object) -> bool:
    return isinstance(value, list) and all(map(is_path, value))


def _is_hex(digits: int) -> Callable[[object], bool]:
    pattern = re.compile(f"[0-9a-f]{{{digits}}}")
    return lambda value: isinstance(value, str) and pattern.fullmatch(value) is not None


# Not pydantic's, which takes no name that is not UTF-8.
_RULES: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("at", "seen_at"), _is_time),
    **dict.fromkeys(("until", "batch"), lambda value: value is None or _is_time(value)),
    **dict.fromkeys(("home", "path"), is_path),
    **dict.fromkeys(("registered", "links_left_out"), _are_paths),
    **dict.fromkeys(("copied", "good"), lambda value: type(value) is bool),
    "store": _is_hex(8),
    "sha256": _is_hex(64),
    "scope": lambda value: value == HOME_SCOPE or is_path(value),
    "size": lambda value: type(value) is int and 0 <= value < 2**63,
    "mtime_ns": lambda value: type(value) is int and abs(value) < 2**96,
    "mode": lambda value: value is None or (type(value) is int and 0 <= value <= 0o777),
    "link": lambda value: value is None or _is_text(value),
}


def _object_in(data: bytes) -> dict[str, Any]:
    try:
        facts = json.loads(data.decode())
    except (ValueError, RecursionError):
        return {}
    return facts if isinstance(facts, dict) else {}


def _checked(kind: type[_Parsed], facts: dict[str, Any], where: str) -> _Parsed:
    if facts.keys() != set(kind._fields) or (kind in _NEVER_NULL and facts[_NEVER_NULL[kind]] is None):
        raise ArchiveError(f"{where} lacks a field, or has one too many")
    for name, value in facts.items():
        if not _RULES[name](value):
            shown = oct(value) if name == "mode" and type(value) is int else repr(value)
            raise ArchiveError(f"{where} has a `{name}` that is not allowed, {shown:.200}")
    return kind(**facts)
