"""A program's state in one file: saved whole or not at all, and loaded whatever has happened to it."""

import contextlib
import errno
import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fallbacks import locking
from fallbacks.durable import exchange, step, sync_folder, write_new
from fallbacks.files import backups_beside, read_file, why_unusable, without_bom
from fallbacks.formats import PROSE, Format, ParseError, format_for, parse_state
from fallbacks.formats.writers import serialise
from fallbacks.fresh_state import empty_like, lost_with
from fallbacks.salvaging import salvage
from fallbacks.shapes import is_blank, is_cut_of

_LOCK_SECONDS = 30


@dataclass(frozen=True)
class State:
    value: Any
    lost: tuple[str, ...] = ()
    """What the damage destroyed, in words."""
    backup: Path | None = None
    """The file that holds the damaged bytes, if there were any."""


def load_state(path: str | Path) -> State:
    """A corrupt file is backed up beside itself, and replaced by all that is intact in it. A missing one is empty.

    Raises OSError if the file cannot be read, and LimitError if it is past a limit.

    The backup is `NAME.corrupt-TIME-ID`. If none can be written, the file is left as it was. What the damage destroyed
    is filled in from a `.bak` beside the file. A file with an unknown extension that does not begin like JSON raises
    ValueError.
    """
    file, format = _place(path)
    if state := _intact(_read(file), format):
        return state
    with _turn(file.parent):
        # Another process may have saved it, or repaired it, since.
        data = _read(file)
        if state := _intact(data, format):
            return state
        if format_for(Path(path).name) is Format.BINARY and (data or b"").strip(b"\0 \t\r\n")[:1] not in b"{[":
            raise ValueError(f"{path} is not JSON, and its name gives no other format")
        return _repair(file, data or b"", format)


def save_state(path: str | Path, value: Any) -> None:
    """On disk when it returns. After an error or a crash, the file is wholly as it was.

    The extension gives the format, and an unknown one means JSON. A link and the file's mode are kept, and a new file
    is private to its user. Of several threads or processes that save, the last wins.
    """
    file, format = _place(path)
    data = serialise(value, format)
    file.parent.mkdir(parents=True, exist_ok=True)
    with _turn(file.parent):
        temporary = _written_beside(file, data)
        with step(f"replace {file}"):
            os.replace(temporary, file)
        sync_folder(file.parent)


def _place(path: str | Path) -> tuple[Path, Format]:
    format = format_for(Path(path).name)
    if format in PROSE:
        raise ValueError(f"{path} is not named as JSON, JSON Lines, YAML or TOML")
    return Path(os.path.realpath(path)), Format.JSON if format is Format.BINARY else format


def _read(file: Path) -> bytes | None:
    try:
        return without_bom(read_file(file))
    except FileNotFoundError:
        return None


def _intact(data: bytes | None, format: Format) -> State | None:
    if data is None:
        return State(empty_like(b"", format))
    # An empty YAML file parses, but no value is saved as one.
    if format is Format.YAML and is_blank(data):
        return None
    try:
        return State(parse_state(data, format))
    except ParseError:
        return None


def _repair(file: Path, data: bytes, format: Format) -> State:
    text, lost = _best_of(data, format, _newest_backup(file, format))
    state = State(parse_state(text, format), lost)
    backup = file.with_name(
        f"{file.name}.corrupt-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(2).hex()}"
    )
    try:
        os.rename(_written_beside(file, text), backup)
        # The damaged file itself becomes the backup, so that a writer which still has it open loses nothing.
        exchange(backup, file)
    except OSError:
        with contextlib.suppress(OSError):
            if read_file(backup) == text:
                backup.unlink()
        return state
    sync_folder(file.parent)
    return replace(state, backup=backup)


def _best_of(data: bytes, format: Format, earlier: bytes | None) -> tuple[bytes, tuple[str, ...]]:
    """In the order of healthd's own chain."""
    if not is_blank(data):
        if earlier is not None and is_cut_of(data, earlier):
            return earlier, ("whatever came after the end of its backup",)
        result = salvage(data, format, earlier)
        if result.recovered:
            return result.data, result.lost
    if earlier is not None:
        return earlier, ("whatever changed since its backup",)
    return serialise(empty_like(data, format), format), (lost_with(data),)


def _newest_backup(file: Path, format: Format) -> bytes | None:
    found = []
    for path in backups_beside(file):
        with contextlib.suppress(OSError, ValueError):
            if not why_unusable(data := without_bom(read_file(path)), format):
                found.append((path.stat().st_mtime_ns, data))
    return max(found)[1] if found else None


def _written_beside(file: Path, data: bytes) -> Path:
    """It always has the same name, so that writers which are killed leave at most one."""
    temporary = file.with_name(f".{file.name[-200:]}.tmp")
    temporary.unlink(missing_ok=True)
    try:
        status = file.stat()
    except FileNotFoundError:
        write_new(temporary, data)
    else:
        owner = (status.st_uid, status.st_gid) if os.geteuid() == 0 else None
        write_new(temporary, data, stat.S_IMODE(status.st_mode), owner, like=file)
    return temporary


@contextlib.contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """The lock is on the folder, since the file is replaced, and a lock file would be litter."""
    with locking.holding(folder, _LOCK_SECONDS, os.O_DIRECTORY) as is_ours:
        if not is_ours:
            raise TimeoutError(errno.ETIMEDOUT, f"another process keeps {folder} locked")
        yield
