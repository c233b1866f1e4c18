"""Read another program's database as of one instant, and leave every file as it is.

Closing any descriptor of a file drops all of a process's POSIX locks on it, so this runs in a process of its own.
"""

import contextlib
import os
import sqlite3
import stat
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from healthd.system.byte_locks import is_write_locked, lock_shared

T = TypeVar("T")
MAGIC = b"SQLite format 3\0"
# SQLite's readers and writers lock these bytes of the main file.
_LOCK_START, _LOCK_LENGTH = 2**30 + 2, 510
_UNLOCKED_SECONDS, _LOCKED_SECONDS, _BUSY_SECONDS, _PAUSE_SECONDS = 0.2, 0.5, 3.0, 0.0005
_TICK_SECONDS = 0.02
_LOCKED = "another program keeps it locked"
_MEASURES = ("page_count", "page_size", "schema_version")
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_READONLY)


class Unreadable(Exception):
    """It says nothing of damage. The text is a clause that gives the reason."""


class Busy(Unreadable):
    """A later try may succeed."""


class Reader:
    def __init__(self, path: str, most_bytes: float, seconds: float, *, may_spill: bool = True) -> None:
        """One of up to `most_bytes` is copied into memory, so that its owner does not wait while it is judged.

        A larger one is read in place, for `seconds` at most. Without `may_spill`, nothing of it goes to a disk.
        """
        self._path, self._most_bytes, self._seconds, self._may_spill = path, most_bytes, seconds, may_spill
        self.header = b""
        self.size = 0
        self.has_log = False
        """A write-ahead log or a hot journal holds part of it."""
        self.is_copy = False
        self.whole_size = 0
        """With what its log adds."""
        self.schema = 0
        """SQLite's count of changes to the schema, which a copy does not keep."""

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Raises Unreadable, OSError, or the sqlite3.Error that the database itself causes."""
        began, written = time.monotonic(), os.stat(self._path).st_mtime_ns
        while True:
            try:
                with self._opened(may_lock=time.monotonic() - began > _UNLOCKED_SECONDS) as source:
                    pages, size, self.schema = (source.execute(f"PRAGMA {name}").fetchone()[0] for name in _MEASURES)
                    self.whole_size = pages * size
                    self.is_copy = self.whole_size <= self._most_bytes
                    if not self.is_copy:
                        with _interrupted_after(source, self._seconds):
                            return work(source)
                    copy = _connect(":memory:")
                    source.backup(copy)
                break
            except Busy:
                # A writer that is getting on leaves a gap sooner or later.
                is_moving = os.stat(self._path).st_mtime_ns != written
                if time.monotonic() - began > (_BUSY_SECONDS if is_moving else _LOCKED_SECONDS):
                    raise
                time.sleep(_PAUSE_SECONDS)
        with contextlib.closing(copy), _interrupted_after(copy, self._seconds + self._most_bytes / 2**24):
            return work(copy)

    @contextlib.contextmanager
    def _opened(self, *, may_lock: bool) -> Iterator[sqlite3.Connection]:
        """In a transaction. Raises Busy, also afterwards, if what was read may not be of one instant."""
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            stamp = self._stamp(descriptor)
            has_wal = _size_of(f"{self._path}-wal") > 0
            # Beside a log, a reader holds up no writer. The lock keeps the log from going, and so from being made anew.
            is_fresh = abs(time.time() - os.fstat(descriptor).st_mtime) < _TICK_SECONDS
            if may_lock or has_wal or (is_fresh and os.pread(descriptor, 1, 18) == b"\2"):
                if not lock_shared(descriptor, _LOCK_START, _LOCK_LENGTH):
                    raise Busy(_LOCKED)
                stamp = self._stamp(descriptor)
                has_wal = _size_of(f"{self._path}-wal") > 0
            elif is_write_locked(descriptor, _LOCK_START) or self._has_journal():
                raise Busy(_LOCKED)
            self.header, self.size = os.pread(descriptor, 100, 0), os.fstat(descriptor).st_size
            is_hot = self._has_journal() and not is_write_locked(descriptor, _LOCK_START - 1)
            self.has_log = has_wal or is_hot
            is_shared = has_wal and not is_hot and os.path.exists(f"{self._path}-shm")
            try:
                with self._connection(descriptor, is_shared) as connection:
                    yield connection
            except sqlite3.Error as error:
                if code_of(error) in _PASSING:
                    raise Busy(_LOCKED) from None
                if is_shared or self._stamp(descriptor) == stamp:
                    raise
            if not is_shared and self._stamp(descriptor) != stamp:
                raise Busy("it changed while it was read")
        finally:
            os.close(descriptor)

    @contextlib.contextmanager
    def _connection(self, descriptor: int, is_shared: bool) -> Iterator[sqlite3.Connection]:
        # SQLite deletes a log that lies beside an empty file.
        if not self.size:
            raise sqlite3.DatabaseError("empty")
        if self.has_log and not is_shared:
            connection = self._recovered_elsewhere(descriptor)
        else:
            # Even a read-only connection makes a log and its index, and writes to the index.
            connection = _connect(_uri(self._path, "mode=ro&" + ("readonly_shm=1" if is_shared else "immutable=1")))
        with contextlib.closing(connection):
            if not connection.in_transaction:
                _begin(connection)
            yield connection

    def _recovered_elsewhere(self, descriptor: int) -> sqlite3.Connection:
        """To read these, SQLite has to roll the journal back or index the log. It does so in a private copy."""
        import shutil
        import tempfile

        logs = [suffix for suffix in ("-wal", "-journal") if _size_of(self._path + suffix)]
        if not self._may_spill or self.size + sum(_size_of(self._path + one) for one in logs) > 4 * self._most_bytes:
            raise Unreadable("its program has yet to recover it from a crash")
        with tempfile.TemporaryDirectory(prefix="healthd-") as folder:
            for suffix in ("", *logs):
                source = os.open(self._path + suffix, os.O_RDONLY | os.O_NOFOLLOW) if suffix else descriptor
                with open(source, "rb", closefd=bool(suffix)) as file, open(f"{folder}/copy{suffix}", "wb") as copy:
                    file.seek(0)
                    shutil.copyfileobj(file, copy)
            return _begin(_connect(_uri(f"{folder}/copy", "mode=rw")))

    def _has_journal(self) -> bool:
        """One that is done with is empty, or starts with zeros."""
        if not _size_of(f"{self._path}-journal"):
            return False
        with contextlib.suppress(FileNotFoundError), open(f"{self._path}-journal", "rb") as journal:
            return journal.read(1) not in (b"", b"\0")
        return False

    def _stamp(self, descriptor: int) -> object:
        """The header counts commits, which may follow each other within one tick of the file's clock."""
        status = os.stat(self._path)
        return status.st_ino, status.st_size, status.st_mtime_ns, os.pread(descriptor, 100, 0)


def code_of(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", sqlite3.SQLITE_NOTADB)) & 0xFF


def opened_snapshot(data: bytes) -> sqlite3.Connection:
    connection = _connect(":memory:")
    # A database in memory cannot be in WAL mode.
    connection.deserialize(data[:18] + b"\1\1" + data[20:])
    return connection


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, timeout=0, isolation_level=None, uri=True)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def _begin(connection: sqlite3.Connection) -> sqlite3.Connection:
    try:
        connection.execute("BEGIN")
        connection.execute("PRAGMA schema_version").fetchone()
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _uri(path: str, options: str) -> str:
    return f"file://{path.replace('%', '%25').replace('?', '%3F').replace('#', '%23')}?{options}"


def _size_of(path: str) -> int:
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return 0
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable(f"{os.path.basename(path)} is not a plain file")
    return status.st_size


@contextlib.contextmanager
def _interrupted_after(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    """An interrupt is lost between two statements, and older releases call no progress handler in a check."""
    deadline = time.monotonic() + seconds
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 100)
    timer = threading.Timer(seconds, connection.interrupt)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
