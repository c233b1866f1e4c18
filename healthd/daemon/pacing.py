"""How long to wait before touching a file, given what else is changing around it."""

import math
import threading

SETTLE_SECONDS = 0.08
"""Long enough for an editor's save to finish, and for a burst to show itself."""
BURST_QUIET_SECONDS = 2.0
_BURST_PATHS = 3
_PAIR_SECONDS = 0.2
# Files that never rest must not put off a repair beside them for ever.
_LONGEST_BURST_WAIT = 30.0
_REMEMBERED_SECONDS = 60.0


class Pace:
    """Times are those of `clock.now`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._changed_at: dict[str, float] = {}
        self._recent: dict[str, float] = {}
        self.burst_ends = -math.inf

    def note(self, path: str, at: float, *, counts: bool = True) -> None:
        """A change. One that does not count delays its own file, and says nothing of a burst."""
        with self._lock:
            self._changed_at[path] = max(at, self._changed_at.get(path, at))
            if not counts:
                return
            others = [(when, other) for other, when in self._recent.items() if other != path]
            near = sorted(one for one in others if abs(at - one[0]) < BURST_QUIET_SECONDS)[1 - _BURST_PATHS :]
            is_pair = any(abs(at - when) < _PAIR_SECONDS for when, _ in near)
            if is_pair or len(near) + 1 >= _BURST_PATHS or at < self.burst_ends:
                self.burst_ends = max(self.burst_ends, at + BURST_QUIET_SECONDS)
            self._recent = {other: when for when, other in [*near, (at, path)]}

    def repaired(self, path: str) -> None:
        """Damage that has been dealt with leaves the next file isolated."""
        with self._lock:
            self._recent.pop(path, None)

    def changed_at(self, path: str) -> float | None:
        return self._changed_at.get(path)

    def ready_at(self, quiet_since: float, patience: float) -> float:
        return max(
            quiet_since + max(patience, SETTLE_SECONDS),
            min(self.burst_ends, quiet_since + _LONGEST_BURST_WAIT),
        )

    def forget_old(self, now: float) -> None:
        with self._lock:
            self._changed_at = {path: at for path, at in self._changed_at.items() if now - at < _REMEMBERED_SECONDS}
