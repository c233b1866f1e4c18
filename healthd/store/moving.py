"""Copy the store to a spare store, and later bring home what was written there.

The store is split if its home has versions or changes that the spare one lacks, as after `sudo healthd recover`. The
two histories are not merged. Home keeps its own, and the spare store becomes the folder `split-TIME`, which is never
pruned. Marks, switches, notes, deletions and folder links come home, and where both sides have one, the spare store's
stands.
"""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from fallbacks.durable import sync_folder, write_atomic
from healthd.probes.files import signature
from healthd.store.backups import FOLDER
from healthd.store.database import Database, connect_to_existing, format_of, transaction
from healthd.store.schema import MIGRATIONS
from healthd.system.folders import private_folder

RETIRED = 2**31 - 1
"""The format of a spare store that has been brought home. No process writes to one so new."""
SPLIT = "split-"
# What a repair and the end of safe mode need from a history that is set aside. It comes home under new ids.
_CARRY_NEWEST_VERSIONS = """
    INSERT INTO origin.versions
    SELECT NULL, scope, path, good, sha, size, at, link, mode, uid, gid, inode, mtime_ns, git_oid, seen_at, signature
    FROM main.versions AS moved WHERE id IN (SELECT max(id) FROM main.versions GROUP BY path, good)
    AND NOT EXISTS (SELECT 1 FROM origin.versions WHERE path = moved.path AND seen_at >= moved.seen_at) ORDER BY id
"""
_CARRY_UNFINISHED_CHANGES = """
    INSERT INTO origin.journal
    SELECT NULL, scope, path, state, at, after_sha, json_set(details, '$.undoes', NULL), change_set FROM main.journal
    WHERE id > ? AND (state = 'pending' OR state = 'applied' AND json_extract(details, '$.set_aside_for') != '')
"""
# The same bytes may be whole on one side, and a difference on the other.
_CARRY_BYTES = (
    "INSERT OR IGNORE INTO origin.blobs SELECT * FROM main.blobs",
    "INSERT INTO origin.differences SELECT * FROM main.differences"
    " WHERE sha NOT IN (SELECT sha FROM origin.differences)",
    "DELETE FROM origin.differences WHERE sha IN (SELECT sha FROM origin.blobs)",
)
_BYTES_IN_USE = """
    WITH RECURSIVE used (sha) AS (
        SELECT sha FROM origin.versions UNION SELECT after_sha FROM origin.journal WHERE after_sha NOT NULL
        UNION SELECT base FROM origin.differences JOIN used USING (sha)
    )
"""
_MAKE_PARTING = "CREATE TABLE IF NOT EXISTS parting (name TEXT PRIMARY KEY, value)"


def copy_out(source: sqlite3.Connection, origin: Path, copy: sqlite3.Connection) -> None:
    """The copy remembers where it parted from its origin."""
    was = str(signature(origin))
    source.backup(copy)
    copy.execute(_MAKE_PARTING)
    copy.execute("REPLACE INTO parting SELECT name, seq FROM sqlite_sequence")
    copy.execute("REPLACE INTO parting VALUES ('signature', ?)", (was,))


def copy_to_file(source: sqlite3.Connection, origin: Path, file: Path) -> None:
    """The caller holds the lock on moves."""
    temporary = file.with_suffix(".new")
    try:
        temporary.unlink(missing_ok=True)
        temporary.touch(0o600)
        with _writers_kept_out(origin):
            with contextlib.closing(connect_to_existing(temporary)) as copy:
                copy_out(source, origin, copy)
            temporary.rename(file)
            sync_folder(file.parent)
    finally:
        temporary.unlink(missing_ok=True)


@contextlib.contextmanager
def _writers_kept_out(file: Path) -> Iterator[None]:
    """A write under way ends first. It takes a connection of its own, as one that holds this lock cannot be copied."""
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(contextlib.closing(connect_to_existing(file))).execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            # A file that cannot be opened or written has no writers.
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise
        yield


def bring_home(spare: Path, home: Path) -> None:
    """`spare` and `home` are database files of one format. A crash at any point loses nothing."""
    _copy_backups(spare, home)
    with contextlib.closing(connect_to_existing(spare)) as connection:
        if format_of(connection) != RETIRED:
            copy_back(connection, home, spare)
    remove_if_retired(spare, home)


def remove_if_retired(spare: Path, home: Path) -> None:
    """The caller holds the lock on moves. A backup that came too late to be copied stays, and is found there."""
    if not spare.exists():
        return
    with contextlib.closing(connect_to_existing(spare)) as connection:
        if format_of(connection) != RETIRED:
            return
    for file in (spare, Path(f"{spare}-journal")):
        file.unlink(missing_ok=True)
    for backup in _backups_beside(spare):
        if (home.parent / FOLDER / backup.name).exists():
            backup.unlink(missing_ok=True)
    for folder in (spare.parent / FOLDER, spare.parent):
        with contextlib.suppress(OSError):
            folder.rmdir()


def _backups_beside(file: Path) -> list[Path]:
    return list((file.parent / FOLDER).glob("[!.]*"))


def _copy_backups(file: Path, to: Path) -> None:
    for backup in _backups_beside(file):
        write_atomic(private_folder(to.parent / FOLDER) / backup.name, backup.read_bytes())


def copy_back(copy: sqlite3.Connection, origin: Path, spare: Path | None = None) -> None:
    """Write the copy's rows into its origin and retire it, in one transaction over both. `spare` is its file."""
    copy.execute("ATTACH ? AS origin", (os.fsencode(origin),))
    try:
        with transaction(copy):
            if spare:
                old, new = (json.dumps(f"{file.parent / FOLDER}/")[1:-1] for file in (spare, origin))
                copy.execute(
                    "UPDATE journal SET details = replace(details, ?1, ?2) WHERE instr(details, ?1)", (old, new)
                )
            _copy_rows(copy, origin, spare)
            copy.execute(f"PRAGMA main.user_version = {RETIRED}")
    finally:
        copy.execute("DETACH origin")


def _copy_rows(copy: sqlite3.Connection, origin: Path, spare: Path | None) -> None:
    names = "SELECT name FROM origin.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    tables = {name for (name,) in copy.execute(names)}
    copy.execute(_MAKE_PARTING)
    parting = dict(copy.execute("SELECT * FROM main.parting"))
    if any(
        last != parting.get(table) for table, last in copy.execute("SELECT * FROM origin.sqlite_sequence WHERE seq")
    ):
        _set_aside(copy, tables, origin, spare)
        tables -= {"versions", "journal"}
        copy.execute(_CARRY_NEWEST_VERSIONS)
        copy.execute(_CARRY_UNFINISHED_CHANGES, (parting.get("journal", 0),))
    is_untouched = parting.get("signature") == str(signature(origin))
    for statement in _CARRY_BYTES:
        copy.execute(statement)
    for table in tables - {"blobs", "differences"}:
        if is_untouched:
            copy.execute(f"DELETE FROM origin.{table}")
        copy.execute(f"REPLACE INTO origin.{table} SELECT * FROM main.{table}")
    for table in ("blobs", "differences"):
        copy.execute(f"{_BYTES_IN_USE} DELETE FROM origin.{table} WHERE sha NOT IN used")


def _set_aside(copy: sqlite3.Connection, tables: set[str], origin: Path, spare: Path | None) -> None:
    """The origin has a history of its own, with the same ids. So the copy becomes a state directory beside it."""
    # Named after its latest entry, so that a move that is tried again makes no second one.
    (latest,) = copy.execute("SELECT max(at) FROM (SELECT at FROM versions UNION SELECT at FROM journal)").fetchone()
    file = origin.parent / time.strftime(f"{SPLIT}%Y%m%dT%H%M%SZ", time.gmtime(latest or 0)) / origin.name
    with contextlib.closing(Database(file, MIGRATIONS)) as aside, aside.transaction():
        for table in tables:
            for row in copy.execute(f"SELECT * FROM main.{table}"):
                aside.write(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", *row)
    if spare:
        _copy_backups(spare, file)
