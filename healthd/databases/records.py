"""What is remembered of each database, so that one that has not changed costs a `stat`."""

from typing import Any, NamedTuple

SIDE_FILES = ("-shm", "-journal", "-wal")
EMPTY, BAD_HEADER = "is 0 bytes long", "has no SQLite header"


class Census(NamedTuple):
    """Enough of a sound database to tell later whether it is still the same one."""

    tables: dict[str, list[int]]
    """For each that holds data: how many rows, and then a checksum of each of the first few."""
    birth: int = 0
    """A checksum of what its owner wrote when it made the database."""
    file: str = ""
    """Its inode, and when that was made. Empty for a snapshot."""
    pages: int = 0
    """Zero if it shrinks by itself."""
    schema: int = 0
    """SQLite's count of changes to the schema, which a VACUUM adds to."""

    @property
    def rows(self) -> int:
        return sum(table[0] for table in self.tables.values())


class Record(NamedTuple):
    signature: int = 0
    """Of the files that `fault` and `doubt` were found in."""
    fault: str = ""
    """How it is damaged, to follow its name."""
    doubt: str = ""
    """Why it could not be checked."""
    seen: Census | None = None
    """From the last time that it was sound."""
    full: Census | None = None
    """From before it was replaced by a new one, while nobody has restored or accepted that."""
    copied: int = 0
    """The signature at the last snapshot, or when one was last left out."""
    copied_at: float = 0
    copied_rows: int = 0
    sha: str = ""
    """Of that snapshot."""
    is_partial: bool = True
    """It lacks credentials that the database held, or may."""
    left_out: str = ""
    """Why there was none."""
    accepted: int = 0
    """The signature of a fault that the user has accepted."""
    limits: int = 0
    """A hash of the settings that decide on a snapshot."""
    change: int = 0
    """The id of the last restore that is accounted for."""
    misfiled: str = ""
    """Words for the rows that its owner no longer shows."""

    @classmethod
    def of_note(cls, note: dict[str, Any] | None) -> "Record":
        fields = {name: value for name, value in (note or {}).items() if name in cls._fields}
        fields.update({name: Census(*fields[name]) for name in ("seen", "full") if fields.get(name)})
        return cls(**fields)


class Job(NamedTuple):
    """What the child is told of one database. It holds plain values, so that the child has little to import."""

    path: str
    real: str
    signature: int
    record: Record
    birth: str = ""
    secrets: tuple[tuple[str, str], ...] = ()
    keeps_secrets: bool = False
    may_spill: bool = True
    is_copied: bool = False
    is_due: bool = False
    most_bytes: float = 0
    room: float = 0
    """The bytes that all snapshots may take in the store."""
    baseline: str = ""
    """The hash of the snapshot to compare it with, where the record has no census."""
    store: str = ""
    scope: str = ""
    git_oid: str | None = None
    now: float = 0
    misfiled: str = ""
    """The query for such rows."""


def inspect_in_child(jobs: list[Job]) -> list[Record]:
    """Here, so that the parent does not load what only the child needs."""
    from healthd.databases.inspection import inspect_all

    return inspect_all(jobs)
