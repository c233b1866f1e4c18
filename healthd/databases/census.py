"""Tell a database that was begun anew from one whose rows were deleted, as a user or a queue deletes them."""

import contextlib
import os
import re
import sqlite3
import zlib
from collections.abc import Iterator, Sequence

from healthd.databases.reading import code_of
from healthd.databases.records import Census
from healthd.system.platform import PLATFORM

_SAMPLED_ROWS, _SAMPLED_COLUMNS = 4, 3
_BOOKKEEPING = re.compile(r"(?i)sqlite_.*|.*migration.*|(.*_)?(meta|metadata|version)")


def take_census(connection: sqlite3.Connection, birth: str, secret_tables: Sequence[str] = ()) -> Census:
    tables = {}
    for name in tables_in(connection):
        if not _BOOKKEEPING.fullmatch(name) and not any(re.fullmatch(pattern, name) for pattern in secret_tables):
            # A column may be computed by a function that only its owner has.
            with _unless_lacking():
                if count := connection.execute(f"SELECT count(*) FROM {quoted(name)}").fetchone()[0]:
                    tables[name] = [count]
                    rows = connection.execute(f"SELECT * FROM {quoted(name)} LIMIT {_SAMPLED_ROWS}").fetchall()
                    tables[name] += [_checksum(row[:_SAMPLED_COLUMNS]) for row in rows]
    born = first_row(connection, birth)
    return Census(tables, _checksum(born) if born else 0)


def first_row(connection: sqlite3.Connection, query: str) -> Sequence[object]:
    """Empty if there is none, or another release lacks what the query names."""
    with _unless_lacking():
        return (query and connection.execute(query).fetchone()) or ()
    return ()


def with_its_file(census: Census, path: str, connection: sqlite3.Connection, schema: int) -> Census:
    pages, shrinks = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "auto_vacuum"))
    return census._replace(file=_identity_of(path), pages=0 if shrinks else pages, schema=schema)


def is_replaced(before: Census, now: Census) -> bool:
    if before.birth and now.birth and before.birth != now.birth:
        # Its owner may have filled it again from elsewhere, but hardly with all that it held.
        return any(
            table[0] > (present := now.tables.get(name, [0]))[0] or not set(table[1:]) <= set(present[1:])
            for name, table in before.tables.items()
        )
    if not is_another_file(before, now) or (before.birth and before.birth == now.birth and not before.file):
        return False
    exchanged = sum(
        table[0]
        for name, table in before.tables.items()
        if len(table) > _SAMPLED_ROWS and name in now.tables and set(table[1:]).isdisjoint(now.tables[name][1:])
    )
    return 2 * max(before.rows - now.rows, exchanged) > before.rows


def is_another_file(before: Census, now: Census) -> bool:
    """Deleting rows frees pages, but only a VACUUM gives them back."""
    return before.file != now.file or (0 < now.pages < before.pages and now.schema <= before.schema)


def tables_in(connection: sqlite3.Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage")]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextlib.contextmanager
def _unless_lacking() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if code_of(error) != sqlite3.SQLITE_ERROR:
            raise


def _checksum(row: Sequence[object]) -> int:
    return zlib.crc32(ascii(row).encode())


def _identity_of(path: str) -> str:
    """A new file often gets the inode of the one that was just deleted, but not its time of birth."""
    return f"{os.stat(path).st_ino} {PLATFORM.born_at(path)}"
