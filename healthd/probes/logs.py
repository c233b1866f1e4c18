"""Read another program's logs: a bounded part, and without disturbing their writer."""

import contextlib
import os
import sqlite3
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from healthd.documents import json_in
from healthd.probes.files import has_content, or_none
from healthd.system.deadline import entries_of

_BUSY_SECONDS, _QUERY_SECONDS = 0.5, 3.0


def names_in(folder: Path | str) -> list[str]:
    return sorted(entry.name for entry in or_none(entries_of, str(folder)) or ())


def is_own(status: os.stat_result | None) -> bool:
    """In a shared folder, anyone could have put it there."""
    return status is not None and status.st_uid == os.geteuid() and not status.st_mode & stat.S_IWOTH


def last_records(path: Path, most_bytes: int, holding: bytes = b"") -> list[dict[str, Any]]:
    """The JSON lines in the end of a file of the user's own. A line that is cut or damaged is passed over."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return []
    try:
        status = os.fstat(descriptor)
        is_readable = stat.S_ISREG(status.st_mode) and status.st_uid == os.geteuid()
        data = os.pread(descriptor, most_bytes, max(0, status.st_size - most_bytes)) if is_readable else b""
    finally:
        os.close(descriptor)
    records = (json_in(line.decode("utf-8-sig", "replace")) for line in data.split(b"\n") if holding in line)
    return [record for record in records if isinstance(record, dict)]


@contextlib.contextmanager
def database(path: Path) -> Iterator[sqlite3.Connection]:
    """A SQLite database in WAL mode. Nothing is written or created beside it. Raises OSError."""
    # A plain read-only connection creates the write-ahead log and its index, and writes to the index.
    how = "readonly_shm=1" if has_content(Path(f"{path}-wal")) else "immutable=1"
    deadline = time.monotonic() + _QUERY_SECONDS
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&{how}", _BUSY_SECONDS, uri=True)) as opened:
            opened.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            opened.text_factory = lambda data: data.decode(errors="replace")
            yield opened
    except sqlite3.Error as error:
        raise OSError(f"{path}: {error}") from None
