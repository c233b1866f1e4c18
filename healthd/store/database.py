"""One SQLite file that several processes and threads share.

It uses a rollback journal, because a database in WAL mode cannot even be read on a full disk.
"""

import contextlib
import errno
import os
import sqlite3
import stat
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from healthd.errors import HealthdError, describe
from healthd.system.folders import private_folder
from healthd.system.locks import locked

_BUSY_SECONDS = 10
_TRIES_TO_BEGIN = 5
_LARGE_CACHE_KIB = 64 * 1024
# On macOS only `fullfsync` reaches the disk. With `secure_delete`, what was purged is gone from the file too.
_PRAGMAS = (
    "journal_mode = TRUNCATE",
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = ON",
    "cache_size = -512",
)
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
WITHIN = "(path = ? OR (path >= ? AND path < ?))"
"""The condition that a row is of a path, or of one below it. `within` gives its values."""


class StoreError(HealthdError):
    def __init__(self, message: str) -> None:
        super().__init__("store_unavailable", message)


class Database:
    """Where the file cannot be opened, or is of a newer format, this reads as empty and refuses to write."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self.problem = ""
        """Why the last write failed, or why none can be made."""
        self.epoch = 0
        """Grows whenever another file takes this one's place."""
        self.may_use_much_memory = False
        self._migrations = migrations
        self._lock = threading.RLock()
        self._inode: int | None = None
        self._identity = 0
        """Tells a database that was emptied in place, and begun again by another process, from the old one."""
        self._is_read_only = False
        self.is_newer = False
        """The file is of a format from a later healthd."""
        self._connection = self._connect()

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            epoch = self.epoch
            try:
                return self._rows(sql, values)
            except StoreError:
                self.refresh()
                if self.epoch == epoch:
                    raise
                return self._rows(sql, values)

    def _rows(self, sql: str, values: Sequence[object]) -> list[Any]:
        with self._translated():
            return self._connection.execute(sql, _bound(values)).fetchall()

    def write(self, sql: str, *values: object) -> int:
        """Returns the id of an inserted row."""
        with self.transaction():
            return self._connection.execute(sql, _bound(values)).lastrowid or 0

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Paths in them are bytes already."""
        with self.transaction():
            self._connection.executemany(sql, rows)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Durable when the outermost one ends. Raises StoreError if it is not."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            for _ in range(_TRIES_TO_BEGIN):
                self.refresh()
                if refusal := self._refusal():
                    raise StoreError(f"healthd cannot write its store: {refusal}.")
                with self._translated(), transaction(self._connection):
                    # Another process may have moved or upgraded it while this one waited for the write lock.
                    if not self._is_current():
                        continue
                    yield
                self.problem = ""
                return
            raise StoreError(f"Another healthd process keeps moving or replacing {self.path}. Try again.")

    def refresh(self) -> None:
        """Follow the file if it was deleted, replaced or upgraded, and try again if it could not be opened."""
        with self._lock:
            if self._connection.in_transaction:
                return
            with contextlib.suppress(OSError, sqlite3.Error):
                same_file = (
                    os.stat(self.path).st_ino == self._inode and _identity_of(self._connection) == self._identity
                )
                is_freed = self._is_read_only and self._may_write()
                if same_file and not is_freed and self._has_our_format(self._connection):
                    return
            self._reconnect()

    def verify(self) -> None:
        """Look for corruption in pages that no query has touched."""
        if self.rows("PRAGMA quick_check(1)") != [("ok",)]:
            with self._lock:
                self._rebuild()

    def set_aside_files(self) -> list[Path]:
        with contextlib.suppress(OSError):
            prefix = f"{self.path.name}.corrupt-"
            return sorted(self.path.with_name(name) for name in os.listdir(self.path.parent) if name.startswith(prefix))
        return []

    def use_much_memory(self) -> None:
        """For a short command, which may write thousands of rows at once. The daemon stays small instead."""
        self.may_use_much_memory = True
        with contextlib.suppress(StoreError):
            self.rows(f"PRAGMA cache_size = -{_LARGE_CACHE_KIB}")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _refusal(self) -> str:
        return self.problem if self._inode is None else ""

    def _is_current(self) -> bool:
        return self._has_our_format(self._connection)

    def _has_our_format(self, connection: sqlite3.Connection) -> bool:
        return format_of(connection) == len(self._migrations)

    def _failed(self, error: sqlite3.Error) -> None:
        self.problem = str(error)

    def _may_write(self) -> bool:
        return os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if self._connection.in_transaction:
                raise
            if _is_corruption(error):
                self._rebuild()
                raise StoreError(f"{self.path} was corrupt, and has been started anew. Try again.") from None
            self._failed(error)
            raise StoreError(f"healthd cannot use its store {self.path}: {error}.") from None

    def _rebuild(self) -> None:
        with contextlib.suppress(OSError):
            self._set_aside(self._inode)
        self._reconnect()

    def _reconnect(self) -> None:
        was = self._inode
        self._connection.close()
        self._connection = self._connect()
        if was is not None or self._inode is not None:
            self.epoch += 1

    def _connect(self) -> sqlite3.Connection:
        self.is_newer = False
        try:
            try:
                connection = self._open()
            except sqlite3.Error as error:
                if not _is_corruption(error):
                    raise
                self._set_aside(self._inode)
                connection = self._open()
        except (OSError, sqlite3.Error, StoreError) as error:
            self._inode, self.is_newer = None, isinstance(error, StoreError)
            self.problem = str(error) if isinstance(error, sqlite3.Error) else describe(error)
            connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            if not self.is_newer:
                self._copy_if_older(connection)
            self._migrate(connection)
        else:
            self._is_read_only = not self._may_write()
            self.problem = "it is read-only" if self._is_read_only else ""
        return connection

    def _copy_if_older(self, memory: sqlite3.Connection) -> None:
        """A file that cannot be migrated, as on a read-only or full disk, is still read whole."""
        if "locked" in self.problem or not os.path.isfile(self.path):
            return
        with contextlib.suppress(sqlite3.Error), contextlib.closing(connect_to_existing(self.path)) as file:
            if 0 < format_of(file) < len(self._migrations):
                file.backup(memory)

    def _create(self) -> None:
        # Closing any descriptor of the file would drop this process's locks on it, so open only a new one.
        if not self.path.exists():
            private_folder(self.path.parent)
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))

    def _open(self) -> sqlite3.Connection:
        self._create()
        status = os.stat(self.path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "Not a file", str(self.path))
        self._inode = status.st_ino
        connection = connect_to_existing(self.path)
        try:
            # Before the pragmas, one of which would rewrite a file that a later version keeps in WAL mode.
            self._refuse_newer(connection)
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            if not self._has_our_format(connection):
                self._migrate(connection)
            self._identity = _identity_of(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if format_of(connection) == 0:
            connection.execute("PRAGMA auto_vacuum = FULL")
        with transaction(connection):
            self._refuse_newer(connection)
            if format_of(connection) == 0:
                connection.execute(f"PRAGMA application_id = {int.from_bytes(os.urandom(4)) >> 1}")
            for migration in self._migrations[format_of(connection) :]:
                for statement in migration.split(";"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _refuse_newer(self, connection: sqlite3.Connection) -> None:
        if (found := format_of(connection)) > len(self._migrations):
            raise StoreError(f"it has format {found}, from a newer healthd; upgrade this one")

    def _set_aside(self, inode: int | None) -> None:
        with locked(self.path.parent / "locks" / "rebuild"):
            # Another process may have rebuilt it already.
            if self.path.exists() and os.stat(self.path).st_ino == inode:
                Path(f"{self.path}-journal").unlink(missing_ok=True)
                self.path.rename(f"{self.path}.corrupt-{time.time_ns()}")


class Table:
    """A base for the queries of one table."""

    def __init__(self, db: Database) -> None:
        self._db = db


def connect_to_existing(file: Path) -> sqlite3.Connection:
    """Left to itself, SQLite would make a file that has just gone, empty and open to other users."""
    # Not `as_uri`, which on some Pythons imports an HTTP client.
    escaped = str(file.absolute()).replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    uri = f"file://{escaped}?mode=rw"
    return sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    except BaseException:
        if connection.in_transaction:
            connection.execute("ROLLBACK")
        raise


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _identity_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA application_id").fetchone()[0])


def _is_corruption(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPT


def _bound(values: Sequence[object]) -> list[object]:
    return [os.fsencode(value) if isinstance(value, Path) else value for value in values]


def within(folder: Path) -> tuple[bytes, bytes, bytes]:
    stem = os.fsencode(folder).rstrip(b"/")
    # "0" is the character after "/".
    return stem, stem + b"/", stem + b"0"


def as_path(blob: bytes) -> Path:
    return Path(os.fsdecode(blob))
