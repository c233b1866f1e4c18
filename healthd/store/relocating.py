"""Give a history other paths: that of a workspace which has moved, or of files that healthd has renamed."""

import json
import math
import os
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from healthd.store import Label, Store
from healthd.store.database import WITHIN, Database, within

_BY_PATH = ("versions", "deletions", "folder_links", "marks", "journal")
_PATHS_IN_DETAILS = ("target", "created", "set_aside_for")


class Relocation(NamedTuple):
    old: Path
    new: Path

    def of(self, value: Any) -> Any:
        """A JSON value, with each string that is a path in the old place turned into its path in the new."""
        if isinstance(value, str):
            old = str(self.old)
            # NUL joins the parts of some notes' names.
            parts = value.split("\0")
            return "\0".join(
                f"{self.new}{one[len(old) :]}" if f"{one}/".startswith(f"{old}/") else one for one in parts
            )
        if isinstance(value, list):
            return list(map(self.of, value))
        return {self.of(key): self.of(one) for key, one in value.items()} if isinstance(value, dict) else value


def move_history(store: Store, move: Relocation, before: float = math.inf) -> None:
    """A workspace's past, as far as it was recorded `before` a time. It joins any that the new path has."""
    db, old = store.db, move.old
    with db.transaction():
        for path, value in db.rows("SELECT path, value FROM marks WHERE scope = ? AND kind = ?", old, Label.RENAMED):
            renamed = json.dumps(move.of(json.loads(value)))
            db.write("UPDATE marks SET value = ? WHERE path = ? AND kind = ?", renamed, path, Label.RENAMED)
        # Safe mode also sets files of the home aside for a workspace.
        _move_details(db, move, "(scope = ? OR instr(details, ?)) AND at < ?", old, _set_aside_for(old), before)
        for table in _BY_PATH:
            rekey(db, table, move, before=before)
        if before < math.inf:
            for table in ("deletions", "marks"):
                known = "SELECT path FROM versions WHERE scope = ?1"
                db.write(f"DELETE FROM {table} WHERE scope = ?1 AND path NOT IN ({known})", old)


def rekey(db: Database, table: str, move: Relocation, *, has_paths: bool = True, before: float = math.inf) -> None:
    """For any table with the column `scope`."""
    mine, values = ("scope = ? AND at < ?", [move.old, before]) if before < math.inf else ("scope = ?", [move.old])
    with db.transaction():
        if has_paths:
            _move_paths(db, table, move, mine, *values)
        db.write(f"UPDATE OR REPLACE {table} SET scope = ? WHERE {mine}", move.new, *values)


def move_notes(store: Store, move: Relocation, home: Path, verbatim: Collection[str]) -> None:
    """With the paths in them, except in the topics that are `verbatim`. `home` is the key of the home's scope."""
    select, notes = "SELECT topic, name, value FROM notes WHERE scope = ?", store.notes
    with store.db.transaction():
        for topic, name, value in store.db.rows(select, move.old):
            note = [os.fsdecode(name), json.loads(value)]
            notes.put(move.new, topic, *(note if topic in verbatim else move.of(note)))
        store.db.write("DELETE FROM notes WHERE scope = ?", move.old)
        # Some of the home's notes name a workspace: as their value, or as a part of their name.
        for topic, name, value in store.db.rows(select, home):
            note = [os.fsdecode(name), json.loads(value)]
            if note[1] == str(move.old) or str(move.old) in note[0].split("\0")[1:]:
                notes.clear(home, topic, note[0])
                notes.put(home, topic, *move.of(note))


def move_files(store: Store, move: Relocation) -> None:
    """The past of a file, or of all in a folder, that stays in its scope. The record of a rename stays as it is."""
    db, is_no_rename = store.db, 'NOT instr(details, \'"source": "/\')'
    with db.transaction():
        _move_details(db, move, f"{WITHIN} AND {is_no_rename}", *within(move.old))
        for table in _BY_PATH:
            _move_paths(db, table, move, is_no_rename if table == "journal" else "1")
        _move_paths(db, "notes", move, "1", column="name")


def renew(store: Store, version: int) -> None:
    """Make a version its path's newest, as of now."""
    columns = [row[1] for row in store.db.rows("PRAGMA table_info(versions)") if row[1] not in ("id", "at", "seen_at")]
    names = ", ".join(columns)
    insert = f"INSERT INTO versions (at, seen_at, {names}) SELECT ?1, ?1, {names} FROM versions WHERE id = ?2"
    store.db.write(insert, time.time(), version)


def withdraw_deletion(store: Store, path: Path) -> None:
    """The file was never gone: it had moved."""
    store.db.write("DELETE FROM deletions WHERE path = ? AND until IS NULL", path)
    store.marks.clear(path, Label.SPARE)


def _move_paths(db: Database, table: str, move: Relocation, where: str, *values: object, column: str = "path") -> None:
    moved, is_below = f"CAST(? || substr({column}, ?) AS BLOB)", WITHIN.replace("path", column)
    update = f"UPDATE OR REPLACE {table} SET {column} = {moved} WHERE {is_below} AND {where}"
    db.write(update, move.new, len(os.fsencode(move.old)) + 1, *within(move.old), *values)


def _move_details(db: Database, move: Relocation, where: str, *values: object) -> None:
    for number, text in db.rows(f"SELECT id, details FROM journal WHERE {where}", *values):
        details = json.loads(text)
        details |= {name: move.of(details[name]) for name in _PATHS_IN_DETAILS if name in details}
        db.write("UPDATE journal SET details = ? WHERE id = ?", json.dumps(details), number)


def _set_aside_for(workspace: Path) -> str:
    return json.dumps({"set_aside_for": str(workspace)})[1:-1]
