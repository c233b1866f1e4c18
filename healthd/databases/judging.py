"""Is a database sound? Only what SQLite calls corrupt is damage: what this SQLite does not know is not."""

import re
import sqlite3

from healthd.databases.reading import MAGIC, Reader, Unreadable, code_of
from healthd.databases.records import BAD_HEADER, EMPTY

FAILS = "fails SQLite's integrity check"
_LACKED = re.compile(r"(?:unknown function|no such function|no such collation sequence): (\w+)")
_OF_A_LATER_RELEASE = re.compile(r"malformed database schema .* - .*(syntax error|unknown|no such|prohibited)")
_MOST_LACKED = 20


def is_sound(connection: sqlite3.Connection) -> bool:
    """Its owner may have functions and collations of its own. With stand-ins for them, only the structure counts."""
    connection.execute("PRAGMA ignore_check_constraints = ON")
    for lacked in range(_MOST_LACKED):
        try:
            (answer,) = connection.execute("PRAGMA quick_check(1)").fetchall()[0]
        except sqlite3.OperationalError as error:
            if (found := _LACKED.search(str(error))) is None:
                raise
            connection.create_function(found[1], -1, lambda *_: 0, deterministic=True)
            connection.create_collation(found[1], lambda *_: 0)
        else:
            return answer == "ok" or (lacked > 0 and not answer.startswith("***"))
    raise Unreadable("it needs functions that only its own program has")


def fault_in_file(reader: Reader) -> str:
    """What the main file shows by itself."""
    header = reader.header
    if not header:
        return EMPTY
    if not any(header):
        return "is zeroed at its start"
    if not MAGIC.startswith(header[: len(MAGIC)]):
        return BAD_HEADER
    page = int.from_bytes(header[16:18])
    page = 2**16 if page == 1 else page
    # The count of pages holds only while the two counts of changes agree.
    pages = int.from_bytes(header[28:32]) if header[24:28] == header[92:96] else 0
    is_page_size = page >= 512 and page.bit_count() == 1
    is_short = len(header) < 100 or (is_page_size and reader.size < page * max(1, pages))
    return "is cut short" if is_short and not reader.has_log else ""


def fault_behind(error: sqlite3.Error, reader: Reader) -> str:
    """Raises Unreadable if the error is no sign of damage."""
    if fault := fault_in_file(reader):
        return fault
    if code_of(error) == sqlite3.SQLITE_INTERRUPT:
        raise Unreadable("it is too large to be read in time, though no damage showed in what was read")
    major, minor, _ = sqlite3.sqlite_version_info
    is_later = int.from_bytes(reader.header[96:100]) // 1000 > major * 1000 + minor
    if is_later and _OF_A_LATER_RELEASE.match(str(error)):
        raise Unreadable(f"it needs a later SQLite than {sqlite3.sqlite_version}")
    if code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "unsupported file format" in str(error):
        return FAILS
    raise Unreadable(f"SQLite says: {error}")
