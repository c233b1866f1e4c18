"""Copy the store to a spare store, and later bring home what was written there."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from fallbacks.durable import sync_folder, write_atomic
from healthd.probes.files import signature
from healthd.store.backups import FOLDER
from healthd.store.database import connect_to_existing, format_of
from healthd.system.folders import private_folder

RETIRED = 2**31 - 1
"""The format of a spare store that has been brought home. No process writes to one so new."""
_NUMBERED = ("versions", "journal")


def copy_out(source: sqlite3.Connection, origin: Path, copy: sqlite3.Connection) -> None:
    """The copy remembers where it parted from its origin."""
    was = str(signature(origin))
    source.backup(copy)
    copy.execute("CREATE TABLE IF NOT EXISTS parting (name TEXT PRIMARY KEY, value)")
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
    for backup in _backups_beside(spare):
        write_atomic(private_folder(home.parent / FOLDER) / backup.name, backup.read_bytes())
    with contextlib.closing(connect_to_existing(spare)) as connection:
        if format_of(connection) != RETIRED:
            merge(connection, home, (spare.parent / FOLDER, home.parent / FOLDER))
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


def merge(copy: sqlite3.Connection, origin: Path, backups_moved: tuple[Path, Path] | None = None) -> None:
    """Write the copy's rows into its origin and retire it, in one transaction over both."""
    copy.execute("ATTACH ? AS origin", (os.fsencode(origin),))
    try:
        copy.execute("BEGIN IMMEDIATE")
        _merge_rows(copy, origin)
        if backups_moved:
            old, new = (json.dumps(f"{folder}/")[1:-1] for folder in backups_moved)
            update = "UPDATE origin.journal SET details = replace(details, ?1, ?2) WHERE instr(details, ?1)"
            copy.execute(update, (old, new))
        copy.execute(f"PRAGMA main.user_version = {RETIRED}")
        copy.execute("COMMIT")
    finally:
        if copy.in_transaction:
            copy.execute("ROLLBACK")
        copy.execute("DETACH origin")


def _merge_rows(copy: sqlite3.Connection, origin: Path) -> None:
    names = "SELECT name FROM main.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    tables = [name for (name,) in copy.execute(names)]
    parting = dict(copy.execute("SELECT * FROM main.parting")) if "parting" in tables else {}
    is_untouched = parting.get("signature") == str(signature(origin))
    reached = dict(copy.execute("SELECT name, seq FROM origin.sqlite_sequence"))
    for table in tables:
        if table == "blobs":
            copy.execute(
                "INSERT INTO origin.blobs SELECT * FROM main.blobs WHERE sha NOT IN (SELECT sha FROM origin.blobs)"
            )
        elif table != "parting":
            if is_untouched:
                copy.execute(f"DELETE FROM origin.{table}")
            shared = parting.get(table, 0)
            shift = max(0, reached.get(table, 0) - shared) if table in _NUMBERED else 0
            copy.execute(f"REPLACE INTO origin.{table} SELECT {_columns(copy, table, shared, shift)} FROM main.{table}")
    copy.execute(
        "DELETE FROM origin.blobs WHERE sha NOT IN (SELECT sha FROM origin.versions)"
        " AND sha NOT IN (SELECT after_sha FROM origin.journal WHERE after_sha NOT NULL)"
    )


def _columns(copy: sqlite3.Connection, table: str, shared: int, shift: int) -> str:
    """Where both sides added rows after parting, the copy's are numbered after the origin's."""
    if not shift:
        return "*"
    undoes = "json_extract(details, '$.undoes')"
    shifted = {
        "id": f"id + {shift} * (id > {shared})",
        "details": f"json_set(details, '$.undoes', {undoes} + {shift} * ({undoes} > {shared}))",
    }
    return ", ".join(shifted.get(row[1], row[1]) for row in copy.execute(f"PRAGMA main.table_info({table})"))
