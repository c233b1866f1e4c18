"""A lesson for each repair, and each attempt in triage: the fault, what was done, and how it went.

They are kept in `learning.db`, apart from the store, so that no repair ever waits for it.
"""

import os
import threading
import time
import weakref
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from healthd.errors import HealthdError
from healthd.redact import mask
from healthd.store import Store
from healthd.store.database import Database, as_path

RATINGS = range(1, 6)
HOLD_SECONDS = 600
"""A repair has held if its file is still healthy this much later."""
_KEPT = 5000
_KEPT_OF_A_FAULT = 200
_LONGEST_TEXT = 500
_WORTH_OF_A_BRIEF_REPAIR = 0.5
_FILE = "learning.db"
_MIGRATIONS = [
    """
    CREATE TABLE lessons (
        id INTEGER PRIMARY KEY AUTOINCREMENT, uid TEXT NOT NULL UNIQUE, scope BLOB, kind TEXT NOT NULL,
        fault TEXT NOT NULL, action TEXT NOT NULL, at REAL NOT NULL, seconds REAL NOT NULL,
        succeeded INTEGER NOT NULL, held INTEGER, undone INTEGER NOT NULL DEFAULT 0, rating INTEGER,
        path BLOB, entry INTEGER, revision INTEGER NOT NULL DEFAULT 1, shared INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX lessons_by_fault ON lessons (fault, at);
    CREATE INDEX lessons_by_entry ON lessons (entry);
    CREATE INDEX lessons_by_scope ON lessons (scope, kind, at);
    CREATE TABLE episodes (
        scope BLOB NOT NULL, code TEXT NOT NULL, is_failure INTEGER NOT NULL, began REAL NOT NULL, ended REAL
    );
    CREATE INDEX episodes_by_scope ON episodes (scope, ended)
    """,
]
_open: weakref.WeakKeyDictionary[Store, Database] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def database(store: Store) -> Database:
    with _lock:
        if store not in _open:
            _open[store] = Database(store.home / _FILE, _MIGRATIONS)
    _open[store].refresh()
    return _open[store]


def has_learned(store: Store) -> bool:
    """Lets a reader skip opening the file where nothing has ever gone wrong."""
    return (store.home / _FILE).exists()


class Lesson(NamedTuple):
    uid: str
    kind: str
    fault: str
    action: str
    at: float
    seconds: float
    succeeded: bool
    held: bool | None
    undone: bool
    rating: int | None
    revision: int

    @property
    def worth(self) -> float:
        """From 0, a failure, to 1. An undo counts as a failure, whatever else is known."""
        if self.undone or not self.succeeded:
            return 0.0
        worth = 1.0 if self.held is None or self.held else _WORTH_OF_A_BRIEF_REPAIR
        return worth if self.rating is None else (worth + 3 * (self.rating - 1) / 4) / 4


_COLUMNS = ", ".join(Lesson._fields)


class Lessons:
    def __init__(self, store: Store) -> None:
        self._db = database(store)

    def together(self) -> AbstractContextManager[None]:
        """Many writes for the price of one."""
        return self._db.transaction()

    def record(
        self,
        scope: Path,
        *,
        fault: str,
        action: str,
        succeeded: bool,
        seconds: float = 0.0,
        kind: str = "triage",
        path: Path | None = None,
        entry: int | None = None,
    ) -> int:
        """`entry` is a repair's id in the journal. Returns the lesson's id."""
        with self._db.transaction():
            number = self._db.write(
                "INSERT INTO lessons (uid, scope, kind, fault, action, at, seconds, succeeded, path, entry)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(os.urandom(8).hex(), scope, kind, _text(fault), _text(action), time.time(), seconds, succeeded),
                *(path, entry),
            )
            self._db.write("DELETE FROM lessons WHERE id <= ?", number - _KEPT)
            outlived = "SELECT id FROM lessons WHERE fault = ? ORDER BY at DESC, id DESC LIMIT -1 OFFSET ?"
            self._db.write(f"DELETE FROM lessons WHERE id IN ({outlived})", _text(fault), _KEPT_OF_A_FAULT)
        return number

    def rate(self, number: int, rating: int, *, repair: bool = False) -> None:
        """`number` is a lesson's id; with `repair`, a repair's id in the journal."""
        if rating not in RATINGS:
            raise HealthdError("usage", f"A rating is a whole number from {RATINGS[0]} to {RATINGS[-1]}.")
        if not self._revise("rating", rating, "entry" if repair else "id", number):
            raise HealthdError(
                "no_such_change", f"healthd has no record of {'repair' if repair else 'lesson'} {number}."
            )

    def set_undone(self, entry: int, undone: bool) -> None:
        self._revise("undone", undone, "entry", entry)

    def on_probation(self, scope: Path) -> list[tuple[int, Path, float]]:
        """The repairs of which it is not yet known whether they held: id, path and time."""
        rows = self._db.rows(
            "SELECT id, path, at FROM lessons"
            " WHERE scope = ? AND kind = 'repair' AND succeeded AND held IS NULL AND path IS NOT NULL",
            scope,
        )
        return [(number, as_path(path), at) for number, path, at in rows]

    def set_held(self, number: int, held: bool) -> None:
        self._revise("held", held, "id", number)

    def about(self, fault: str) -> list[Lesson]:
        """Newest first."""
        return self._select("fault = ? ORDER BY at DESC, id DESC LIMIT ?", _text(fault), _KEPT_OF_A_FAULT)

    def faults(self) -> list[str]:
        """Most recently seen first."""
        return [row[0] for row in self._db.rows("SELECT fault FROM lessons GROUP BY fault ORDER BY max(at) DESC")]

    def unshared(self, scope: Path) -> list[Lesson]:
        return self._select("scope = ? AND shared < revision ORDER BY id", scope)

    def set_shared(self, lessons: list[Lesson]) -> None:
        with self._db.transaction():
            for lesson in lessons:
                self._db.write("UPDATE lessons SET shared = ? WHERE uid = ?", lesson.revision, lesson.uid)

    def adopt(self, lessons: list[Lesson]) -> int:
        """Take in another machine's lessons. Returns how many were new or newer."""
        known = dict(self._db.rows("SELECT uid, iif(scope IS NULL, revision, 1e18) FROM lessons"))
        latest = {lesson.uid: lesson for lesson in sorted(lessons, key=lambda lesson: lesson.revision)}
        newer = [lesson for lesson in latest.values() if lesson.revision > known.get(lesson.uid, 0)]
        insert = f"REPLACE INTO lessons ({_COLUMNS}) VALUES ({', '.join('?' * len(Lesson._fields))})"
        if newer:
            with self._db.transaction():
                for lesson in newer:
                    self._db.write(insert, *lesson._replace(fault=_text(lesson.fault), action=_text(lesson.action)))
        return len(newer)

    def purge(self, scope: Path) -> None:
        with self._db.transaction():
            for table in ("lessons", "episodes"):
                self._db.write(f"DELETE FROM {table} WHERE scope = ?", scope)

    def _revise(self, field: str, value: object, column: str, number: int) -> bool:
        # A rebuilt journal counts from 1 again, so the newest lesson is the one that is meant.
        (newest,) = self._db.rows(f"SELECT max(id) FROM lessons WHERE {column} = ?", number)[0]
        if newest is not None:
            self._db.write(f"UPDATE lessons SET {field} = ?, revision = revision + 1 WHERE id = ?", value, newest)
        return newest is not None

    def _select(self, where: str, *values: object) -> list[Lesson]:
        return [Lesson(*row) for row in self._db.rows(f"SELECT {_COLUMNS} FROM lessons WHERE {where}", *values)]


def _text(text: str) -> str:
    return mask(text.encode(errors="replace").decode())[:_LONGEST_TEXT]
