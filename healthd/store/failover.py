"""The store's database, which goes wherever it can be written: its home, another folder, memory, or nowhere.

Every process follows one rule, so all agree: while a spare folder holds a database, that is the store.
"""

import contextlib
import math
import os
import sqlite3
import stat
from enum import StrEnum
from pathlib import Path

from healthd.store import moving
from healthd.store.database import Database, StoreError
from healthd.store.reserve import FULL, LEAST_BYTES, NO_INODES, Reserve, obstacle_in, size_of_file
from healthd.store.schema import MIGRATIONS
from healthd.system import clock
from healthd.system.folders import existing_spares, make_spares
from healthd.system.locks import locked

MEMORY_BYTES = 32 * 2**20
_FILE = "store.db"
_RETRY_SECONDS = 2.0
_ROOM_TO_RETURN = 4 * LEAST_BYTES
_DISKS_FAULT = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_TROUBLE = (OSError, sqlite3.Error, StoreError)
_NO_REPAIRS = """
    CREATE TEMP TRIGGER no_repairs BEFORE INSERT ON main.journal
    BEGIN SELECT RAISE(ABORT, 'it is in memory only, where no backup would last'); END
"""


class Level(StrEnum):
    HOME = "home"
    ELSEWHERE = "elsewhere"
    MEMORY = "memory"
    OFF = "off"


class FailoverDatabase(Database):
    def __init__(self, home: Path, reserve: Reserve) -> None:
        self.may_use_memory = False
        """Set by a process that lives long enough for that to be of use."""
        self.obstacle = ""
        """Why it is not at home."""
        self._home_file = home / _FILE
        self._reserve = reserve
        self._memory: sqlite3.Connection | None = None
        self._is_memory_spent = False
        self._failure, self._failed_at = "", -math.inf
        self._tried_at = -math.inf
        super().__init__(self._home_file, MIGRATIONS)
        self.level = Level.HOME if self.path == self._home_file else Level.ELSEWHERE

    def writable_home(self) -> Path:
        """The folder that holds the database, after any move that is due."""
        self.refresh()
        return self.path.parent

    def split_folders(self) -> list[Path]:
        """The histories that were set aside when the store came home, oldest first."""
        return sorted(self._home_file.parent.glob(f"{moving.SPLIT}*"))

    def refresh(self) -> None:
        with self._lock:
            if self._connection.in_transaction:
                return
            if self._memory and self._has_nowhere():
                self.level = Level.OFF if self._is_memory_spent else Level.MEMORY
                return
            if self._memory:
                # A closed placeholder for the connection, so that reconnecting does not end the one in memory.
                self._connection, self._inode = sqlite3.connect(":memory:", check_same_thread=False), -1
            self._follow()
            if self.path != self._home_file:
                self._try_going_home()
            obstacle = self._obstacle()
            if obstacle and self.path == self._home_file:
                self._try_leaving()
                obstacle = self._obstacle()
            self._settle(obstacle)

    def _settle(self, obstacle: str) -> None:
        is_home = self.path == self._home_file
        self.obstacle = obstacle if is_home else self._obstacle_to(self._home_file) or "its disk is nearly full"
        if obstacle:
            self.level = Level.MEMORY if self._enter_memory() else Level.OFF
            return
        self.level = Level.HOME if is_home else Level.ELSEWHERE
        if self._memory and self._inode is not None:
            self._leave_memory(self._memory)
        if self._inode is not None and clock.now() > self._failed_at + _RETRY_SECONDS:
            self.problem = ""

    def _present_file(self) -> Path:
        files = (spare / _FILE for spare in existing_spares(self._home_file.parent))
        return next(filter(os.path.exists, files), self._home_file)

    def _follow(self) -> None:
        if self._present_file() == self.path:
            super().refresh()
        else:
            self._reconnect()

    def _connect(self) -> sqlite3.Connection:
        """To the present file, even if the store moves while that is opened."""
        while True:
            if (file := self._present_file()) != self.path:
                self.path, self._failure = file, ""
            connection = super()._connect()
            if self._present_file() == file and not self._clear_if_retired():
                return connection
            connection.close()

    def _create(self) -> None:
        # Only a move makes a spare store. An empty one would hide the store, and the next move would replace it.
        if self.path == self._home_file:
            super()._create()

    def _clear_if_retired(self) -> bool:
        """Wait for the process that has taken this spare store's rows home, or finish for one that died."""
        if self.is_newer and self.path != self._home_file and f"format {moving.RETIRED}" in self.problem:
            with contextlib.suppress(*_TROUBLE), self._sole_mover():
                moving.remove_if_retired(self.path, self._home_file)
                return True
        return False

    def _is_current(self) -> bool:
        return super()._is_current() and (self._connection is self._memory or self._present_file() == self.path)

    def _sole_mover(self) -> contextlib.AbstractContextManager[None]:
        return locked(self._home_file.parent / "locks" / "move")

    def _obstacle(self) -> str:
        """Why the present file cannot be written, even with the reserve given up."""
        if self.is_newer:
            return ""
        if clock.now() > self._failed_at + _RETRY_SECONDS:
            self._failure = ""
        # A quota, or a failing disk, shows only when a write fails.
        obstacle = self._obstacle_to(self.path) or self._failure
        if obstacle in (FULL, NO_INODES, self._failure) and obstacle and self._reserve.release():
            self._failure = ""
            super().refresh()
            obstacle = self._obstacle_to(self.path)
        return obstacle

    def _obstacle_to(self, file: Path, room: int = LEAST_BYTES) -> str:
        if obstacle := obstacle_in(file.parent, room):
            return obstacle
        with contextlib.suppress(OSError):
            if not stat.S_ISREG(file.stat().st_mode):
                return f"{file} is not a file"
        closed = filter(_is_closed, (str(file), f"{file}-journal"))
        return next((f"there is no permission to write {one}" for one in closed), "")

    def _has_nowhere(self) -> bool:
        present = self._present_file()
        if not self._obstacle_to(present):
            return False
        room = size_of_file(present) + _ROOM_TO_RETURN
        return present != self._home_file or all(obstacle_in(one, room) for one in make_spares(present.parent))

    def _try_leaving(self) -> None:
        home = self._home_file
        # A file that is there to be read, but did not open, may only be busy: its contents must not be left behind.
        if self._inode is None and ("locked" in self.problem or not self._obstacle_to(home)):
            return
        for spare in make_spares(home.parent):
            if not obstacle_in(spare, size_of_file(home) + _ROOM_TO_RETURN):
                with contextlib.suppress(*_TROUBLE):
                    with self._sole_mover():
                        if self._present_file() == home:
                            origin = home if self._inode else spare / "nothing"
                            moving.copy_to_file(self._connection, origin, spare / _FILE)
                    # Where only a failed write showed the trouble, nothing shows its end.
                    if self._failure:
                        self._tried_at = clock.now()
                    self._follow()
                    return

    def _try_going_home(self) -> None:
        home, spare = self._home_file, self.path
        if clock.now() < self._tried_at + _RETRY_SECONDS or self._obstacle_to(home, _ROOM_TO_RETURN):
            return
        self._tried_at = clock.now()
        backups = sum(map(size_of_file, spare.parent.glob("backups/*")))
        gained = max(0, size_of_file(spare) - size_of_file(home)) + backups
        if obstacle_in(home.parent, gained + _ROOM_TO_RETURN):
            return
        with contextlib.suppress(*_TROUBLE), self._sole_mover():
            with contextlib.closing(Database(home, MIGRATIONS)) as at_home:
                if at_home.problem:
                    return
            if spare.exists() and not self.is_newer:
                moving.bring_home(spare, home)
        self._follow()

    def _enter_memory(self) -> bool:
        if self._memory is None and self.may_use_memory and size_of_file(self.path) < MEMORY_BYTES:
            with contextlib.suppress(sqlite3.Error):
                memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
                moving.copy_out(self._connection, self.path if self._inode else self.path / "nothing", memory)
                (page,) = memory.execute("PRAGMA page_size").fetchone()
                memory.execute(f"PRAGMA max_page_count = {MEMORY_BYTES // page}")
                memory.execute(_NO_REPAIRS)
                self._memory = memory
        if self._memory:
            self._connection.close()
            self._connection = self._memory
        return self._memory is not None and not self._is_memory_spent

    def _leave_memory(self, memory: sqlite3.Connection) -> None:
        with contextlib.suppress(*_TROUBLE):
            moving.copy_back(memory, self.path)
            memory.close()
            self._memory, self._is_memory_spent = None, False
            return
        self._enter_memory()
        self.level = Level.MEMORY

    def _refusal(self) -> str:
        if self.level is Level.OFF:
            return self.obstacle
        return "" if self._connection is self._memory else super()._refusal()

    def _failed(self, error: sqlite3.Error) -> None:
        super()._failed(error)
        self._failed_at = clock.now()
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DISKS_FAULT:
            return
        if self._connection is self._memory:
            self._is_memory_spent, self.level = True, Level.OFF
        else:
            self._failure = str(error)


def _is_closed(file: str) -> bool:
    """Another process may make or remove the file at any moment, and that is no obstacle."""
    return os.path.exists(file) and not os.access(file, os.R_OK | os.W_OK) and os.path.exists(file)
