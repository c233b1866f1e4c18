"""What a layout declares of SQLite databases. They are not watched, and never copied as files."""

from pathlib import Path
from typing import NamedTuple

SUFFIXES = (".db", ".sqlite", ".sqlite3")
DELETE = "DELETE FROM {table}"


class Owner(NamedTuple):
    """The program that writes a database."""

    title: str = "the program that uses it"
    program: str = ""
    """A pattern for the end of its program's or script's path. Without it, only open files show that it runs."""
    variables: tuple[str, ...] = ()
    """Those that send it to another folder."""
    birth: str = ""
    """A query whose answer is set when it makes a database, and never changes."""
    afterwards: str = ""
    """A sentence on what to do once a database is restored."""


class Misfiled(NamedTuple):
    """How to find rows that are whole, but that their owner no longer shows."""

    query: str = ""
    """Its answer starts with words for them, which follow "The database has". With no such rows it has none."""
    advice: str = ""


class Databases(NamedTuple):
    """Of several that match a file, the first stands."""

    folder: Path
    pattern: str
    owner: Owner = Owner()
    is_disposable: bool = False
    """It is checked, and that is all."""
    holds_credentials: bool = False
    """It is copied only if the user turns that on."""
    secrets: tuple[tuple[str, str], ...] = ()
    """What a snapshot leaves out until then: a pattern for tables' names, and the SQL that clears such a `{table}`."""
    is_numbered: bool = False
    """Its name ends in a number, as in `state_5.sqlite`, and a higher one supersedes it."""
    misfiled: Misfiled = Misfiled()


def is_database(path: Path | str) -> bool:
    """By its name."""
    return str(path).lower().endswith(SUFFIXES)
