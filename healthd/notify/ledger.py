"""What the user has been told, what they have not, and when they may next be."""

import contextlib
import math
import threading
from collections.abc import Collection
from typing import Any

from healthd.model.codes.folders import FOLDER_LOST
from healthd.model.report import Report
from healthd.notify.notice import (
    Item,
    Notice,
    advisories_in,
    compose,
    is_unchecked,
    memory_key,
    repairs_in,
    troubles_in,
)
from healthd.settings.tables import NotifySettings
from healthd.store import Store, StoreError
from healthd.system import clock, versioned
from healthd.workspace.scope import HOME_KEY

_NOTE = (HOME_KEY, "notices", "ledger")
_MOST_REPAIRS_HELD = 1000
_REST_OF_A_DELETION_SECONDS = 3.0
"""A pass may see the start of a large deletion. The next one sees the rest, once the burst is over."""


class Ledger:
    """It lives in memory, so that a full disk silences nothing. The store has a copy for the next daemon."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._saved: object = None
        self._held_until = -math.inf
        note: dict[str, Any] = {}
        with contextlib.suppress(StoreError):
            note = store.notes.get(*_NOTE) or {}
        self._may_save = not versioned.is_newer(note)
        note = versioned.unpack(note)
        self._told = {key: Item(*item) for key, item in note.get("told", {}).items()}
        self._repairs = [Item(*item) for item in note.get("repairs", ())]
        self._sent_at: list[float] = note.get("sent_at", [])
        self._advised: list[str] = note.get("advised", [])
        self._advisories: dict[str, dict[str, Item]] = {}
        self._now: dict[str, dict[str, Item]] = {}
        for key, item in self._told.items():
            self._now.setdefault(item.scope, {})[key] = item

    def in_outage(self, scope: str) -> bool:
        return memory_key(scope) in self._now.get(scope, ())

    def hear(self, scope: str, report: Report, unsure: Collection[str] = ()) -> bool:
        """Returns whether there may be news. A trouble in an `unsure` area is not over for being absent."""
        troubles, repairs = troubles_in(scope, report), list(repairs_in(scope, report))
        with self._lock:
            before = self._now.get(scope, {})
            doubted = {key: item for key, item in before.items() if item.area in unsure or is_unchecked(item, report)}
            troubles = doubted | troubles
            if any(key.startswith(f"{FOLDER_LOST.name} ") for key in troubles.keys() - before.keys()):
                self._held_until = clock.now() + _REST_OF_A_DELETION_SECONDS
            self._now[scope] = troubles
            self._repairs = [*self._repairs, *repairs][-_MOST_REPAIRS_HELD:]
            untold = {key: item for key, item in advisories_in(scope, report).items() if key not in self._advised}
            self._advisories[scope] = untold
        return bool(repairs or untold) or _severities(before) != _severities(troubles)

    def wait(self, settings: NotifySettings) -> float:
        """Seconds until the rate limit allows a notice, and what is happening can be told whole."""
        now = clock.wall()
        # A clock that was set back must not hold notices for longer than the window.
        self._sent_at = [min(at, now) for at in self._sent_at if now - at < settings.window]
        limited = 0 if len(self._sent_at) < settings.limit else self._sent_at[-settings.limit] + settings.window - now
        return max(limited, self._held_until - clock.now())

    def take_notice(self, guarded: Collection[str]) -> Notice | None:
        """All that has changed since the last one. It counts as told from now on."""
        with self._lock:
            self._now = {scope: troubles for scope, troubles in self._now.items() if scope in guarded}
            now: dict[str, Item] = {}
            for troubles in self._now.values():
                now |= {key: item for key, item in troubles.items() if key not in now or item.severity == "critical"}
            told = {key: item for key, item in self._told.items() if item.scope in guarded or key in now}
            advisories = {key: item for untold in self._advisories.values() for key, item in untold.items()}
            notice = compose(told, now, self._repairs, list(advisories.values()))
            self._advised, self._advisories = [*self._advised, *advisories], {}
            # A trouble that wavers between warning and critical has been told at its worst.
            self._told = {key: _at_its_worst(item, self._told.get(key)) for key, item in now.items()}
            self._repairs = []
        if notice:
            self._sent_at.append(clock.wall())
        return notice

    def save(self) -> bool:
        """False if the store cannot take it now."""
        with self._lock:
            told, repairs = {key: _stored(one) for key, one in self._told.items()}, [*map(_stored, self._repairs)]
            facts = {"told": told, "repairs": repairs, "sent_at": [*self._sent_at]}
            note = versioned.pack({**facts, "advised": self._advised})
        is_blank = not (self._saved or self._told or self._repairs or self._sent_at or self._advised)
        if self._may_save and self._saved != (self._store.db.epoch, note):
            try:
                if not is_blank or self._store.notes.get(*_NOTE):
                    self._store.notes.put(*_NOTE, note)
            except StoreError:
                return False
            self._saved = (self._store.db.epoch, note)
        return True


def _stored(item: Item) -> tuple[object, ...]:
    return item[:-1]


def _severities(troubles: dict[str, Item]) -> dict[str, str]:
    return {key: item.severity for key, item in troubles.items()}


def _at_its_worst(item: Item, told: Item | None) -> Item:
    return item._replace(severity="critical") if told and told.severity == "critical" else item
