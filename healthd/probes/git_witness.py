"""Which files changed while git held its index lock, going by the order of file events."""

import time
from enum import Enum, auto

from healthd.probes.files import is_within

# A lock that is held for longer is waiting for an editor or a hook, and anyone may change files meanwhile.
_LONGEST_WAIT_FOR_RELEASE = 2.0


class Seen(Enum):
    UNKNOWN = auto()
    WITHOUT_GIT = auto()
    WITH_INDEX = auto()
    """Under the lock, and git then wrote the index."""
    WITHOUT_INDEX = auto()
    """Under the lock, and git left the index as it was, as `git restore --source` does."""


class GitWitness:
    """One thread tells it of events. Without a daemon none does, and every answer is UNKNOWN."""

    def __init__(self) -> None:
        self.watched: frozenset[str] = frozenset()
        """The tops of the work trees whose locks it is told of."""
        self._under_lock: dict[str, dict[str, float]] = {}
        self._seen: dict[str, Seen] = {}

    def of(self, path: str) -> Seen:
        """How the latest change to a path came about."""
        return self._seen.get(path, Seen.UNKNOWN)

    def changed(self, path: str, real: str, *, is_guarded: bool) -> None:
        """`real` is where the event was, which for a link is its target."""
        top = max((top for top in self.watched if is_within(real, top)), key=len, default="")
        if top in self._under_lock and "/.git/" not in real:
            # Also where it is not guarded: a config that names it may not have been read yet.
            self._under_lock[top][path] = time.monotonic()
        elif top and is_guarded:
            self._seen[path] = Seen.WITHOUT_GIT
            return
        self._seen.pop(path, None)

    def locked(self, top: str) -> None:
        self._under_lock[top] = {}

    def released(self, top: str, how: Seen) -> bool:
        """Returns whether any watched file changed under the lock."""
        changed, now = self._under_lock.pop(top, {}), time.monotonic()
        for path, at in changed.items():
            self._seen[path] = how if now - at < _LONGEST_WAIT_FOR_RELEASE else Seen.UNKNOWN
        return bool(changed)

    def lost_track(self) -> None:
        self._under_lock, self._seen = {}, {}
