"""The store as it was at one instant, so that a slow reader neither locks it nor sees it change."""

import contextlib
import sqlite3
from collections.abc import Iterator
from typing import Any

from healthd.store.database import Database, StoreError, connect_to_existing, format_of
from healthd.store.schema import MIGRATIONS


def name_of(db: Database) -> str:
    """Each store has a random one."""
    return f"{db.rows('PRAGMA application_id')[0][0]:08x}"


class Snapshot(Database):
    """It lies in a private file of SQLite's that has no name, and so cannot be left behind."""

    def __init__(self, of: Database) -> None:
        of.refresh()
        if of.is_newer:
            raise StoreError(f"healthd cannot read its store: {of.problem}.")
        super().__init__(of.path, MIGRATIONS)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return list(self.each(sql, *values))

    def each(self, sql: str, *values: object) -> Iterator[Any]:
        with self._reported():
            rows = self._connection.execute(sql, values)
            while row := rows.fetchone():
                yield row

    def _connect(self) -> sqlite3.Connection:
        with self._reported(), contextlib.closing(connect_to_existing(self.path)) as source:
            # The read takes the lock, within a time limit. `backup` alone would wait for ever.
            source.execute("BEGIN")
            if format_of(source) != len(MIGRATIONS):
                raise StoreError(f"{self.path} has another release's format, and could not be migrated.")
            copy = sqlite3.connect("", isolation_level=None)
            source.backup(copy)
        return copy

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(
                f"healthd could not take a copy of {self.path} in the temporary folder: {error}."
            ) from None
