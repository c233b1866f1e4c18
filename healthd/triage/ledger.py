"""healthd's own record of errors, and of what was tried on each."""

import contextlib
import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from healthd.store.database import Database
from healthd.system.folders import private_folder

OPEN, RESOLVED, UNRESOLVED = "open", "resolved", "unresolved"
APPLIED, FAILED, PASSED, SKIPPED = OUTCOMES = ("applied", "failed", "passed", "skipped")
_KEPT = 5000
_MOST_COMMANDS = 10
_STREAK_SECONDS = 3600
_AWAITS = "state != 'resolved' AND instr(command_keys, ' ' || ? || ' ')"
_MIGRATIONS = (
    """
    CREATE TABLE cases (
        id INTEGER PRIMARY KEY AUTOINCREMENT, scope BLOB, signature TEXT, state TEXT, command_keys TEXT,
        unfiled INTEGER, updated_at REAL, details TEXT
    );
    CREATE INDEX cases_by_signature ON cases (signature);
    CREATE INDEX cases_by_state ON cases (scope, state);
    CREATE TABLE attempts (id INTEGER PRIMARY KEY AUTOINCREMENT, case_id INTEGER, details TEXT);
    CREATE INDEX attempts_by_case ON attempts (case_id);
    CREATE TABLE streaks (
        scope BLOB, command_key TEXT, signature TEXT, seen INTEGER, same INTEGER, reported INTEGER, at REAL,
        PRIMARY KEY (scope, command_key)
    )
    """,
)


@dataclass
class Case:
    """One error, from when it is first seen until it is resolved or given up. All its text is masked."""

    signature: str
    category: str
    nature: str
    error: str
    cause: str
    advice: str
    escalate: str | None = None
    hopeless: str = ""
    """`skip` or `escalate`, where no fix is likely to help."""
    wren: dict[str, Any] = field(default_factory=dict)
    """Its key in Wren's file of solutions."""
    command: str = ""
    command_keys: list[str] = field(default_factory=list)
    """Of each command that has failed with it, the latest last."""
    state: str = OPEN
    resolution: str = ""
    report: str = ""
    unfiled: list[str] = field(default_factory=list)
    """The protocols' files to which its outcome has not been written yet."""
    opened_at: float = field(default_factory=time.time)
    updated_at: float = 0.0
    id: int = 0

    @property
    def needs_the_user(self) -> bool:
        return bool(self.escalate) or self.hopeless == "escalate"

    def failed_in(self, command: str, key: str) -> None:
        self.command = command
        self.command_keys = [*(one for one in self.command_keys if one != key), key][-_MOST_COMMANDS:]


@dataclass
class Attempt:
    strategy: str
    outcome: str
    level: int = 1
    command: str = ""
    note: str = ""
    files: list[str] = field(default_factory=list)
    lesson: int | None = None
    at: float = field(default_factory=time.time)
    id: int = 0


@dataclass
class Streak:
    """A command's or a tool's failures in a row."""

    signature: str = ""
    seen: int = 0
    same: int = 0
    """How many of those seen had this signature."""
    reported: int = 0
    """Failed attempts. They may be the same failures as those seen, so the two are not added up."""

    @property
    def length(self) -> int:
        return max(self.seen, self.reported)


def purge(home: Path, scope: Path) -> None:
    """Forget a workspace's errors."""
    if (home / "triage" / "triage.db").exists():
        ledger = Ledger(home, scope)
        ledger.purge()
        ledger.db.close()


class Ledger:
    def __init__(self, home: Path, scope: Path) -> None:
        self.folder = home / "triage"
        self.db = Database(self.folder / "triage.db", _MIGRATIONS)
        self._scope = scope

    def latest(self, signature: str | None = None) -> Case | None:
        where, values = ("signature = ?", [signature]) if signature else ("state != 'resolved'", [])
        found = self._cases(f"scope = ? AND {where} ORDER BY updated_at DESC LIMIT 1", self._scope, *values)
        return next(iter(found), None)

    def awaiting(self, command_key: str) -> list[Case]:
        """The cases that this command's success would resolve, newest first."""
        where = f"scope = ? AND {_AWAITS} ORDER BY updated_at DESC"
        return self._cases(where, self._scope, command_key)

    def unsettled(self, before: float = float("inf")) -> list[Case]:
        return self._cases("scope = ? AND state = 'open' AND updated_at < ? ORDER BY id", self._scope, before)

    def unfiled(self) -> list[Case]:
        return self._cases("scope = ? AND unfiled ORDER BY id LIMIT 20", self._scope)

    def resolved(self, signature: str) -> list[tuple[Case, bool]]:
        """In any workspace, each with whether that is this one."""
        where = "signature = ? AND state = 'resolved' AND (scope = ?) = ? ORDER BY id DESC LIMIT 50"
        return [(case, here) for here in (True, False) for case in self._cases(where, signature, self._scope, here)]

    def other_resolved(self, case: Case) -> list[tuple[Case, bool]]:
        """The latest with another signature and a known fix, each with whether it is of this workspace."""
        where = (
            "signature != ? AND state = 'resolved' AND (scope = ?) = ? AND json_extract(details, '$.resolution') != ''"
            " ORDER BY id DESC LIMIT 200"
        )
        return [(one, here) for here in (True, False) for one in self._cases(where, case.signature, self._scope, here)]

    def save(self, case: Case) -> None:
        case.updated_at = time.time()
        details = {name: value for name, value in asdict(case).items() if name != "id"}
        keys = f" {' '.join(case.command_keys)} "
        columns = (self._scope, case.signature, case.state, keys, bool(case.unfiled), case.updated_at)
        with self.db.transaction():
            is_new = not case.id
            insert = "REPLACE INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            case.id = self.db.write(insert, case.id or None, *columns, json.dumps(details))
            if is_new and case.id > _KEPT:
                self._drop("id <= ?", case.id - _KEPT)
        for key in case.command_keys if case.state != RESOLVED else ():
            with contextlib.suppress(OSError):
                (private_folder(self.folder / "awaited") / key).touch(0o600)

    def save_filing(self, case: Case) -> None:
        """Save `unfiled` alone, since another process may have changed the rest."""
        update = "UPDATE cases SET unfiled = ?, details = json_set(details, '$.unfiled', json(?)) WHERE id = ?"
        self.db.write(update, bool(case.unfiled), json.dumps(case.unfiled), case.id)

    def stop_awaiting(self, command_key: str) -> None:
        """Remove the command's file in `awaited`, unless it still has an open case in any workspace."""
        if not self.db.rows(f"SELECT 1 FROM cases WHERE {_AWAITS} LIMIT 1", command_key):
            with contextlib.suppress(OSError):
                (self.folder / "awaited" / command_key).unlink()

    def attempts(self, case: Case) -> list[Attempt]:
        rows = self.db.rows("SELECT id, details FROM attempts WHERE case_id = ? ORDER BY id", case.id)
        return [Attempt(**json.loads(details), id=number) for number, details in rows]

    def tried_on_others(self, case: Case) -> list[str]:
        """The latest strategies of all other cases that are not resolved, in any workspace."""
        select = (
            "SELECT json_extract(attempts.details, '$.strategy') FROM attempts JOIN cases ON cases.id = case_id"
            " WHERE case_id != ? AND state != 'resolved' ORDER BY attempts.id DESC LIMIT 500"
        )
        return [strategy for (strategy,) in self.db.rows(select, case.id)]

    def attempt(self, number: int) -> Attempt | None:
        rows = self.db.rows("SELECT details FROM attempts WHERE id = ?", number)
        return Attempt(**json.loads(rows[0][0]), id=number) if rows else None

    def save_attempt(self, case: Case, attempt: Attempt) -> None:
        details = json.dumps({name: value for name, value in asdict(attempt).items() if name != "id"})
        attempt.id = self.db.write("REPLACE INTO attempts VALUES (?, ?, ?)", attempt.id or None, case.id, details)

    def streak(self, command_key: str) -> Streak:
        select = "SELECT signature, seen, same, reported FROM streaks WHERE scope = ? AND command_key = ? AND at > ?"
        rows = self.db.rows(select, self._scope, command_key, time.time() - _STREAK_SECONDS)
        return Streak(*rows[0]) if rows else Streak()

    def save_streak(self, command_key: str, streak: Streak) -> None:
        with self.db.transaction():
            self.db.write("DELETE FROM streaks WHERE at < ?", time.time() - _STREAK_SECONDS)
            values = (self._scope, command_key, *asdict(streak).values(), time.time())
            self.db.write("REPLACE INTO streaks VALUES (?, ?, ?, ?, ?, ?, ?)", *values)

    def purge(self) -> None:
        with self.db.transaction():
            self._drop("scope = ?", self._scope)
            self.db.write("DELETE FROM streaks WHERE scope = ?", self._scope)

    def _drop(self, where: str, value: object) -> None:
        dropped = self._cases(where, value)
        self.db.write(f"DELETE FROM attempts WHERE case_id IN (SELECT id FROM cases WHERE {where})", value)
        self.db.write(f"DELETE FROM cases WHERE {where}", value)
        for case in dropped:
            if case.report:
                Path(case.report).unlink(missing_ok=True)
            for key in case.command_keys:
                self.stop_awaiting(key)

    def _cases(self, where: str, *values: object) -> list[Case]:
        rows = self.db.rows(f"SELECT id, details FROM cases WHERE {where}", *values)
        return [Case(**json.loads(details), id=number) for number, details in rows]
