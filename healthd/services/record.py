"""What healthd remembers of a service. It is in the store, so that pauses and the cap hold for every process."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from healthd.store import Store, StoreError
from healthd.system import clock
from healthd.system.waiting import backoff
from healthd.workspace.scope import HOME_KEY

MOST_RESTARTS = 5
_TOPIC = "service 1"
_FORGIVEN_AFTER = 3600.0
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 300.0
_TIME_TO_START = 60.0


@dataclass
class Record:
    """Times are those of `clock.wall`."""

    url: str = ""
    """Where it last served, if it ever did."""
    served_by: str = ""
    """The process that did, by id and start time."""
    ran_by_hand: bool = False
    """It has a unit, but that did not start it."""
    idle_unit: str = ""
    """How that unit stood meanwhile."""
    down_since: float = 0.0
    waiting_since: float = 0.0
    """Since when it has said that it is starting or draining."""
    restarts: list[float] = field(default_factory=list)
    """healthd's own."""
    is_awaited: bool = False
    """It has not served since the last of them."""
    may_be_starting: bool = False
    """That restart was carried out, and no process has been seen since."""
    failures: list[float] = field(default_factory=list)
    """When it failed lately, and something other than healthd brought it back."""
    managers_count: int | None = None
    counted_at: float = 0.0
    """The start of the process with which the manager had counted that many restarts."""
    refused: list[float] = field(default_factory=list)
    """While its config is refused, the one time from which that is certain."""
    config_changed: float = 0.0
    """When its config had last changed, at the last look."""
    good_start: float = 0.0
    """Its start stamp, when it was last seen serving or stopped."""
    refused_start: float = 0.0
    """The stamp of the last start that met a refused config."""

    @property
    def recent_restarts(self) -> list[float]:
        """Time alone does not forgive restarts that never helped, or they would go on for ever."""
        is_old = bool(self.restarts) and abs(clock.wall() - self.restarts[-1]) > _FORGIVEN_AFTER
        return [] if is_old and not self.is_awaited else self.restarts

    @property
    def is_capped(self) -> bool:
        recent = self.recent_restarts[-MOST_RESTARTS:]
        return len(recent) == MOST_RESTARTS and (self.is_awaited or recent[-1] - recent[0] < _FORGIVEN_AFTER)

    @property
    def next_restart(self) -> float:
        """The earliest time."""
        if not (recent := self.recent_restarts):
            return 0.0
        count = sum(recent[-1] - at < _FORGIVEN_AFTER for at in recent)
        pause = max(backoff(count, _FIRST_PAUSE, _LONGEST_PAUSE), _TIME_TO_START * self.may_be_starting)
        # A clock that was set back must not put it off for as long.
        return recent[-1] + pause if recent[-1] <= clock.wall() + _LONGEST_PAUSE else 0.0

    @property
    def last_restart(self) -> float:
        return self.restarts[-1] if self.restarts else 0.0


def read(store: Store, key: str) -> Record:
    with contextlib.suppress(StoreError, TypeError):
        return Record(**(store.notes.get(HOME_KEY, _TOPIC, key) or {}))
    return Record()


@contextlib.contextmanager
def changing(store: Store, key: str) -> Iterator[Record]:
    """Raises StoreError."""
    with store.db.transaction():
        record = read(store, key)
        yield record
        store.notes.put(HOME_KEY, _TOPIC, key, asdict(record))


def save_changes(store: Store, key: str, before: Record, after: Record) -> None:
    """Only the fields that differ, so that a restart which another process made meanwhile stays counted."""
    if changes := {name: value for name, value in vars(after).items() if value != getattr(before, name)}:
        with contextlib.suppress(StoreError), changing(store, key) as record:
            if record.restarts == before.restarts:
                vars(record).update(changes)
