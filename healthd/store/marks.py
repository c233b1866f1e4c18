"""What is known beyond the files' bytes, mostly what a person decided: marks on a path, and notes on a scope."""

import json
import os
import time
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from healthd.store.database import Table, as_path


class Label(StrEnum):
    ACCEPTED = "accepted"
    """The value is the fingerprint of a state that was declared intended."""
    UNDONE = "undone"
    """The value is the fingerprint of the state that an undo brought back."""
    RENAMED = "renamed"
    """The file was renamed, and the value is its new name."""
    SPARE = "spare"
    """When the file was first seen missing while nothing required it."""
    CAVEAT = "caveat"
    """The value says what a repair could not bring back."""
    BREAKER = "breaker"
    RESET = "reset"
    """Earlier repairs no longer count against the path."""


class Mark(NamedTuple):
    value: str
    at: float


PathMarks = dict[Label, Mark]


class Marks(Table):
    def put(self, scope: Path, path: Path, label: Label, value: str = "") -> Mark:
        mark = Mark(value, time.time())
        self._db.write("REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", scope, path, label, json.dumps(value), mark.at)
        return mark

    def clear(self, path: Path, label: Label, seen: Mark | None = None) -> None:
        """With `seen`, a mark that another process has put since then stays."""
        at = seen and seen.at
        self._db.write("DELETE FROM marks WHERE path = ? AND kind = ? AND at = coalesce(?, at)", path, label, at)

    def of(self, path: Path) -> PathMarks:
        return self._select("path", path).get(str(path), {})

    def in_scope(self, scope: Path) -> dict[str, PathMarks]:
        return self._select("scope", scope)

    def _select(self, column: str, wanted: Path) -> dict[str, PathMarks]:
        marks: dict[str, PathMarks] = {}
        for path, kind, value, at in self._db.rows(
            f"SELECT path, kind, value, at FROM marks WHERE {column} = ?", wanted
        ):
            marks.setdefault(os.fsdecode(path), {})[Label(kind)] = Mark(json.loads(value), at)
        return marks


class Notes(Table):
    """Small JSON facts about a scope, by topic and name."""

    def put(self, scope: Path, topic: str, name: str, value: object) -> None:
        self._db.write("REPLACE INTO notes VALUES (?, ?, ?, ?)", scope, topic, os.fsencode(name), json.dumps(value))

    def get(self, scope: Path, topic: str, name: str) -> Any:
        select = "SELECT value FROM notes WHERE scope = ? AND topic = ? AND name = ?"
        return next((json.loads(row[0]) for row in self._db.rows(select, scope, topic, os.fsencode(name))), None)

    def on(self, scope: Path, topic: str) -> dict[str, Any]:
        rows = self._db.rows("SELECT name, value FROM notes WHERE scope = ? AND topic = ?", scope, topic)
        return {os.fsdecode(name): json.loads(value) for name, value in rows}

    def everywhere(self, topic: str, name: str | None = None) -> list[tuple[Path, str, Any]]:
        """The scope, name and value of each note on the topic, or of each with this name."""
        select = "SELECT scope, name, value FROM notes WHERE topic = ? AND name = coalesce(?, name)"
        rows = self._db.rows(select, topic, None if name is None else os.fsencode(name))
        return [(as_path(scope), os.fsdecode(found), json.loads(value)) for scope, found, value in rows]

    def clear(self, scope: Path, topic: str, name: str | None = None) -> None:
        """One note, or all on the topic."""
        delete = "DELETE FROM notes WHERE scope = ? AND topic = ? AND name = coalesce(?, name)"
        self._db.write(delete, scope, topic, None if name is None else os.fsencode(name))
