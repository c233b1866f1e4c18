"""Every change to a user's file: written down before it is made, and again when its result is known."""

import json
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from healthd.model import FileState, Kind
from healthd.store.database import Table, as_path


class State(StrEnum):
    PENDING = "pending"
    APPLIED = "applied"
    FAILED = "failed"
    UNDONE = "undone"


@dataclass
class Side:
    """What was at the target before a change, or after it."""

    kind: str
    fingerprint: str
    link: str | None = None
    mode: int | None = None
    owner: list[int] | None = None

    @classmethod
    def of(cls, state: FileState) -> "Side":
        return cls(state.kind, state.fingerprint, state.link, state.mode, list(state.owner or ()) or None)

    def as_state(self, data: bytes = b"") -> FileState:
        owner = (self.owner[0], self.owner[1]) if self.owner else None
        return FileState(Kind(self.kind), data, self.link, self.mode, owner)


@dataclass
class JournalEntry:
    scope: Path
    path: Path
    target: str
    remedy: str
    summary: str
    before: Side
    after: Side
    code: str = ""
    """The finding that led to it."""
    fault: str = ""
    """That finding's message."""
    by_daemon: bool = False
    mode_only: bool = False
    source: str = ""
    """Set in a rename: where the file or folder was."""
    backup: str | None = None
    lost: list[str] = field(default_factory=list)
    caveat: str = ""
    steps: list[dict[str, str]] = field(default_factory=list)
    created: list[str] = field(default_factory=list)
    """Folders that the change had to make, outermost first."""
    undoes: int | None = None
    set_aside_for: str = ""
    """The workspace whose safe mode set an edit aside, and will put it back."""
    change_set: str = ""
    """Shared by the changes of one logical act, which a bare `undo` takes back together."""
    has_undo: bool = True
    """False for an action, such as clearing logs, of which the journal holds no bytes."""
    nonce: str = ""
    """In the name of its temporary file, since another state directory may have an entry with the same id."""
    is_batched: bool = False
    """Its process holds the lock on batches while it is pending, and not that on its target."""
    reason: str = ""
    """Why it failed."""
    state: State = State.PENDING
    at: float = field(default_factory=time.time)
    id: int = 0


_SAVE = "REPLACE INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_APART = frozenset({"scope", "path", "state", "at", "change_set", "id", "target", "has_undo"})


class Journal(Table):
    def save(self, entry: JournalEntry) -> None:
        entry.id = self._db.write(_SAVE, *_row(entry, {}))

    def save_new(self, entries: Sequence[JournalEntry]) -> None:
        """The entries of one batch."""
        known: dict[object, str] = {}
        with self._db.transaction():
            [(last,)] = self._db.rows("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'journal'")
            for number, entry in enumerate(entries, last + 1):
                entry.id = number
            self._db.write_many(_SAVE, (_row(entry, known) for entry in entries))

    def set_state(self, entries: Iterable[JournalEntry], state: State) -> None:
        self._db.write_many("UPDATE journal SET state = ? WHERE id = ?", [(state, one.id) for one in entries])

    def get(self, number: int) -> JournalEntry | None:
        return next(iter(self._select("id = ?", number)), None)

    def in_scope(self, scope: Path, limit: int = -1, after: int = 0) -> list[JournalEntry]:
        """Newest first."""
        return self._select("scope = ? AND id > ? ORDER BY id DESC LIMIT ?", scope, after, limit)

    def of(self, path: Path, since: float = 0) -> list[JournalEntry]:
        """Newest first."""
        return self._select("path = ? AND at >= ? ORDER BY id DESC", path, since)

    def set_of(self, entry: JournalEntry) -> list[JournalEntry]:
        """Newest first."""
        return self._select("change_set = ? ORDER BY id DESC", entry.change_set) if entry.change_set else [entry]

    def pending(self) -> list[JournalEntry]:
        return self._select("state = 'pending' ORDER BY id")

    def oldest_first(self) -> list[JournalEntry]:
        return self._select("1 ORDER BY id")

    def drop(self, entry: JournalEntry) -> None:
        self._db.write("DELETE FROM journal WHERE id = ?", entry.id)

    def repeated_failure(self, path: Path) -> JournalEntry | None:
        """The earlier of the path's last two entries, if both failed and neither has a backup."""
        failed = [one for one in self.of(path)[:2] if (one.state, one.backup) == (State.FAILED, None)]
        return failed[1] if len(failed) == 2 else None

    def _select(self, where: str, *values: object) -> list[JournalEntry]:
        select = f"SELECT id, scope, path, state, at, after_sha, details, change_set FROM journal WHERE {where}"
        return [_entry(row) for row in self._db.rows(select, *values)]


def _row(entry: JournalEntry, known: dict[object, str]) -> tuple[object, ...]:
    """`known` has the details that were written so far. Most of a batch's thousands of entries have the same."""
    path, after = str(entry.path), entry.after
    after_sha = after.fingerprint if after.kind == Kind.FILE else None
    is_plain = entry.before.kind == Kind.MISSING and entry.target == path and not (entry.created or entry.lost)
    key = (after.mode, *(after.owner or ())) if is_plain and after_sha and not entry.undoes else entry.id
    details = known.get(key) or known.setdefault(key, _details(entry))
    where = os.fsencode(str(entry.scope)), os.fsencode(path)
    return entry.id or None, *where, str(entry.state), entry.at, after_sha, details, entry.change_set or None


def _details(entry: JournalEntry) -> str:
    """What has its default, or stands in a column, is left out."""
    details = {name: value for name, value in vars(entry).items() if value and name not in _APART}
    details.update(summary=entry.summary, before=_facts(entry.before), after=_facts(entry.after))
    if entry.after.kind == Kind.FILE:
        del details["after"]["fingerprint"]
    if not entry.has_undo:
        details["has_undo"] = False
    if entry.target != str(entry.path):
        details["target"] = entry.target
    return json.dumps(details)


def _facts(side: Side) -> dict[str, object]:
    return {name: value for name, value in vars(side).items() if value is not None}


def _entry(row: Any) -> JournalEntry:
    number, scope, path, state, at, after_sha, text, change_set = row
    details = {"target": os.fsdecode(path), **json.loads(text)}
    after = Side(**{"fingerprint": after_sha, **details["after"]})
    details.update(before=Side(**details["before"]), after=after, change_set=change_set or "")
    return JournalEntry(as_path(scope), as_path(path), **details, state=State(state), at=at, id=number)
