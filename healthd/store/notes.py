"""Small JSON facts about a scope, by topic and name."""

import json
import os
from pathlib import Path
from typing import Any

from healthd.store.database import Table


class Notes(Table):
    def put(self, scope: Path, topic: str, name: str, value: object) -> None:
        self._db.write("REPLACE INTO notes VALUES (?, ?, ?, ?)", scope, topic, os.fsencode(name), json.dumps(value))

    def get(self, scope: Path, topic: str, name: str) -> Any:
        select = "SELECT value FROM notes WHERE scope = ? AND topic = ? AND name = ?"
        return next((json.loads(row[0]) for row in self._db.rows(select, scope, topic, os.fsencode(name))), None)

    def on(self, scope: Path, topic: str) -> dict[str, Any]:
        rows = self._db.rows("SELECT name, value FROM notes WHERE scope = ? AND topic = ?", scope, topic)
        return {os.fsdecode(name): json.loads(value) for name, value in rows}

    def clear(self, scope: Path, topic: str, name: str | None = None) -> None:
        """One note, or all on the topic."""
        delete = "DELETE FROM notes WHERE scope = ? AND topic = ? AND name = coalesce(?, name)"
        self._db.write(delete, scope, topic, None if name is None else os.fsencode(name))
