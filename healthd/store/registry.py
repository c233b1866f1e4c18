"""Which workspaces the daemon guards, and the switches of each."""

import time
from pathlib import Path
from typing import NamedTuple

from healthd.store.database import Database, as_path


class Switches(NamedTuple):
    registered: bool = False
    forgotten_at: float = 0
    paused_until: float = 0
    safe_mode: bool = False

    @property
    def paused(self) -> bool:
        return time.time() < self.paused_until


class Registry:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, scope: Path) -> Switches:
        rows = self._db.rows(f"SELECT {', '.join(Switches._fields)} FROM scopes WHERE scope = ?", scope)
        return next((Switches(bool(row[0]), row[1], row[2], bool(row[3])) for row in rows), Switches())

    def registered(self) -> list[Path]:
        return [as_path(row[0]) for row in self._db.rows("SELECT scope FROM scopes WHERE registered ORDER BY scope")]

    def register(self, scope: Path) -> None:
        self._set(scope, registered=True)

    def forget(self, scope: Path) -> None:
        self._set(scope, registered=False, forgotten_at=time.time(), paused_until=0)

    def pause(self, scope: Path, until: float) -> None:
        self._set(scope, paused_until=until)

    def set_safe_mode(self, scope: Path, on: bool) -> None:
        self._set(scope, safe_mode=on)

    def _set(self, scope: Path, **columns: float) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        with self._db.transaction():
            self._db.write("INSERT OR IGNORE INTO scopes (scope) VALUES (?)", scope)
            self._db.write(f"UPDATE scopes SET {assignments} WHERE scope = ?", *columns.values(), scope)
