"""The clock by which healthd waits.

Tests advance it instead of waiting. Only a call in the same process can: no file, variable or setting does.
A limit on how long real work may take, such as a read or a child process, stays with `time.monotonic`.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

LISTENERS: list[Callable[[], None]] = []
"""Called when the clock has been driven, so that whoever sleeps until a moment can look again."""
_ahead = 0.0
_stopped_at: float | None = None


def now() -> float:
    """Monotonic seconds."""
    return (_stopped_at or time.monotonic()) + _ahead


def wall() -> float:
    """Seconds since the epoch, for a wait that outlives the process."""
    return time.time() + _ahead


def timeout_until(moment: float) -> float:
    """The real seconds to sleep, unless a listener is called first."""
    return threading.TIMEOUT_MAX if _stopped_at else min(moment - now(), threading.TIMEOUT_MAX)


def advance(seconds: float) -> None:
    global _ahead
    _ahead += seconds
    for listener in LISTENERS:
        listener()


@contextlib.contextmanager
def stopped() -> Iterator[None]:
    """Meanwhile only `advance` moves `now`, however slow the machine is. Afterwards it catches up."""
    global _stopped_at
    _stopped_at = time.monotonic()
    try:
        yield
    finally:
        _stopped_at = None
        advance(0)
