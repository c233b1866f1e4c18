"""Which files git has just changed: as the daemon saw it happen, or else as the times in git's folder tell."""

import collections
import contextlib
import os
import time
from enum import Enum, auto

from healthd.probes.files import is_within, modified_ns
from healthd.probes.git import Repository

# A lock that is held for longer is waiting for an editor or a hook, and anyone may change files meanwhile.
_LONGEST_WAIT_FOR_RELEASE = 2.0
_MOST_REMEMBERED = 10_000
# File times move in ticks of the kernel's clock.
_TICK_NS = 5_000_000
_LONGEST_CHECKOUT_NS = 2_000_000_000


class Seen(Enum):
    UNKNOWN = auto()
    WITHOUT_GIT = auto()
    WITH_INDEX = auto()
    """Under the lock, and git then wrote the index."""
    WITHOUT_INDEX = auto()
    """Under the lock, and git left the index as it was, as `git restore --source` does."""


class GitWitness:
    """Which files changed while git held its index lock. Without a daemon to report events, every answer is UNKNOWN."""

    def __init__(self) -> None:
        self.watched: frozenset[str] = frozenset()
        """The tops of the work trees whose locks it is told of."""
        self.is_unordered = False
        """It is told of events, but in no order, so it knows only which paths changed."""
        self.lately_changed: collections.deque[str] = collections.deque(maxlen=_MOST_REMEMBERED)
        self._under_lock: dict[str, dict[str, float]] = {}
        self._seen: dict[str, Seen] = {}

    def of(self, path: str) -> Seen:
        """How the latest change to a path came about."""
        return self._seen.get(path, Seen.UNKNOWN)

    def changed(self, path: str, real: str, *, is_guarded: bool) -> None:
        """`real` is where the event was, which for a link is its target."""
        if self.is_unordered and "/.git/" not in real:
            self.lately_changed.append(path)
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


class Traces:
    """What git's latest command left behind. Even releasing a lock sets the time of git's folder."""

    def __init__(self) -> None:
        self._last_writes: dict[Repository, tuple[int, int]] = {}

    def ended_after(self, repository: Repository, moment_ns: int) -> bool:
        """Whether the command ended right after that moment, or went on from there to write other files."""
        ended = modified_ns(repository.git_dir)
        if not 0 <= ended - moment_ns < _LONGEST_CHECKOUT_NS or repository.is_locked():
            return False
        return ended - moment_ns <= _TICK_NS or ended - self._last_write(repository, ended) <= _TICK_NS

    def changed_files_alone(self, repository: Repository, moment_ns: int) -> bool:
        """Whether it also wrote nothing of git's own, which is the mark of `git restore --source`."""
        if not self.ended_after(repository, moment_ns):
            return False
        written = 0
        for path in [*repository.git_dir.glob("*"), repository.git_dir / "logs/HEAD"]:
            with contextlib.suppress(OSError):
                written = max(written, path.lstat().st_ctime_ns)
        return written < moment_ns - _TICK_NS

    def _last_write(self, repository: Repository, ended: int) -> int:
        known, latest = self._last_writes.get(repository, (0, 0))
        if known != ended:
            latest, names = 0, repository.tracked_names()
            for name in {*names, *map(os.path.dirname, names)}:
                with contextlib.suppress(OSError):
                    written = os.lstat(repository.top / name).st_mtime_ns
                    latest = max(latest, written if written <= ended else 0)
            self._last_writes = {repository: (ended, latest)}
        return latest
