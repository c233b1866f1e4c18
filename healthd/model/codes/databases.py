"""Findings about agents' SQLite databases."""

from healthd.model import Code, Severity

_AREA = "databases"

DATABASE_CORRUPT = Code(
    "database.corrupt",
    Severity.WARNING,
    "A database is cut, zeroed or 0 bytes long, has a bad header, or fails SQLite's `quick_check`; `info` for logs.",
    "Its agent may fail, or set it aside and start with an empty database.",
    area=_AREA,
)
DATABASE_MISSING = Code(
    "database.missing",
    Severity.WARNING,
    "A database that has a snapshot is gone, and its agent has not replaced it with a newer kind.",
    "Its agent will start with an empty database.",
    area=_AREA,
)
DATABASE_EMPTIED = Code(
    "database.emptied",
    Severity.WARNING,
    "A database was replaced by a new one that lacks what it held.",
    "Its agent will work without the data that the old one held.",
    area=_AREA,
)
DATABASE_UNCHECKED = Code(
    "database.unchecked",
    Severity.UNKNOWN,
    "A database was locked, unreadable, too large to check in time, or needs a later SQLite.",
    area=_AREA,
)
DATABASE_NOT_COPIED = Code(
    "database.not_copied",
    Severity.INFO,
    "A database gets no snapshot: it holds credentials, is too large, lies outside its workspace, or is not SQLite.",
    area=_AREA,
)
