"""The rows of the store that a history is about, read newest first and only as far as needed."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from healthd.store import Store, Version, Versions
from healthd.store.database import WITHIN, within

_FIRST_PAGE = 64


class VersionsById(Versions):
    def get(self, numbers: list[int]) -> dict[int, Version]:
        found = self._select("id IN (SELECT value FROM json_each(?))", json.dumps(numbers))
        return {version.id: version for version in found}


class Selection(NamedTuple):
    store: Store
    scopes: list[Path]
    path: Path | None
    """A file or a folder, whatever its scope. With None, all of `scopes`."""

    def where(self) -> tuple[str, tuple[object, ...]]:
        if self.path:
            return WITHIN, within(self.path)
        return f"scope IN ({','.join('?' * len(self.scopes))})", tuple(self.scopes)

    def pages(self, table: str, columns: str, order: str, condition: str = "1") -> Iterator[list[Any]]:
        """By falling `order`. Each page is larger than the last, so that a long read needs few queries."""
        where, values = self.where()
        if order == "id" and not self.path:
            # Without the index, SQLite reads back from the newest row and stops, instead of sorting them all.
            where = f"+{where}"
        size, below = _FIRST_PAGE, (math.inf, 0)
        # The columns may be costly, so they are worked out for the page alone.
        query = f"""SELECT {order}, rowid, {columns} FROM {table} WHERE rowid IN (
            SELECT rowid FROM {table} WHERE {where} AND {condition} AND ({order}, rowid) < (?, ?)
            ORDER BY {order} DESC, rowid DESC LIMIT ?
        ) ORDER BY {order} DESC, rowid DESC"""
        while rows := self.store.db.rows(query, *values, *below, size):
            yield [row[2:] for row in rows]
            if len(rows) < size:
                return
            size, below = size * 4, rows[-1][:2]
