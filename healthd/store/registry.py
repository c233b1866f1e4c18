"""Which workspaces the daemon guards, and the switches of each."""

import contextlib
import time
from pathlib import Path
from typing import NamedTuple

from healthd.store.database import Database, StoreError, as_path
from healthd.store.registry_backup import RegistryBackup
from healthd.system import versioned


class Switches(NamedTuple):
    registered: bool = False
    forgotten_at: float = 0
    paused_until: float = 0
    safe_mode: bool = False

    @property
    def paused(self) -> bool:
        return time.time() < self.paused_until


_COLUMNS = ", ".join(Switches._fields)


class Registry:
    """It outlives the database: in a plain file, and in the memory of a process that has read it."""

    def __init__(self, db: Database, home: Path) -> None:
        self._db = db
        self._backup = RegistryBackup(home)
        self._setup = home / "setup.json"
        self._epoch: int | None = None
        self._known: dict[Path, Switches] = {}

    def of(self, scope: Path) -> Switches:
        self._revive()
        self._known.update(self._select("scope = ?", scope))
        return self._known.get(scope, Switches())

    def registered(self) -> list[Path]:
        self._revive()
        self._known.update(self._select())
        return sorted((scope for scope, switches in self._known.copy().items() if switches.registered), key=str)

    def register(self, scope: Path) -> None:
        self._set(scope, registered=True)

    def unregister(self, scope: Path) -> None:
        """Unlike one that is forgotten, it may be taken up again."""
        self._set(scope, registered=False, forgotten_at=0, paused_until=0)

    def forget(self, scope: Path) -> None:
        self._set(scope, registered=False, forgotten_at=time.time(), paused_until=0)

    def pause(self, scope: Path, until: float) -> None:
        self._set(scope, paused_until=until)

    def set_safe_mode(self, scope: Path, on: bool) -> None:
        self._set(scope, safe_mode=on)

    @property
    def takes_up_projects(self) -> bool:
        """Whether `healthd setup` has been run, so that the daemon registers what agents list."""
        return bool(versioned.read(self._setup).get("takes_up_projects"))

    def take_up_projects(self, on: bool) -> None:
        if on:
            versioned.write(self._setup, {"takes_up_projects": True})
        else:
            self._setup.unlink(missing_ok=True)
        self._back_up()

    def move(self, old: Path, new: Path, *, is_registered: bool = True) -> None:
        """The switches of `old` join those of `new`. Without `is_registered`, neither is registered afterwards."""
        with self._db.transaction():
            ours, theirs = self.of(old), self.of(new)
            self._set(
                new,
                registered=is_registered and (ours.registered or theirs.registered),
                forgotten_at=0 if ours.registered or theirs.registered else ours.forgotten_at,
                paused_until=max(ours.paused_until, theirs.paused_until),
                safe_mode=ours.safe_mode or theirs.safe_mode,
            )
            self._set(old, registered=False, forgotten_at=0, paused_until=0, safe_mode=False)

    def _set(self, scope: Path, **columns: float) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        with self._db.transaction():
            self._add(scope, self.of(scope))
            self._db.write(f"UPDATE scopes SET {assignments} WHERE scope = ?", *columns.values(), scope)
        self._back_up()

    def _add(self, scope: Path, switches: Switches) -> None:
        self._db.write(f"INSERT OR IGNORE INTO scopes (scope, {_COLUMNS}) VALUES (?, ?, ?, ?, ?)", scope, *switches)

    def _select(self, where: str = "1", *values: object) -> dict[Path, Switches]:
        rows = self._db.rows(f"SELECT scope, {_COLUMNS} FROM scopes WHERE {where}", *values)
        return {as_path(row[0]): _switches(*row[1:]) for row in rows}

    def _back_up(self) -> None:
        # The transaction keeps two processes from writing their copies in the wrong order.
        with contextlib.suppress(StoreError), self._db.transaction():
            self._known.update(self._select())
            # Without the forgotten ones, a daemon that has lost its database would take them up again.
            known, with_forgotten = self._known.copy().items(), self.takes_up_projects
            self._backup.write(
                {
                    scope: one._asdict()
                    for scope, one in known
                    if one.registered or one.safe_mode or one.paused or (with_forgotten and one.forgotten_at)
                }
            )

    def _revive(self) -> None:
        """No row is ever deleted, so one that is known and not there was lost with an earlier database."""
        epoch = self._db.epoch
        if self._epoch == epoch:
            return
        for scope, switches in self._backup.read().items():
            self._known[scope] = _switches(*(switches.get(name, 0) for name in Switches._fields))
        lost = self._known.copy().keys() - self._select().keys() if self._known else ()
        self._epoch = epoch
        if lost:
            with contextlib.suppress(StoreError), self._db.transaction():
                for scope in lost:
                    self._add(scope, self._known[scope])
                self._back_up()


def _switches(registered: float, forgotten_at: float, paused_until: float, safe_mode: float) -> Switches:
    return Switches(bool(registered), forgotten_at, paused_until, bool(safe_mode))
