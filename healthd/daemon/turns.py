"""A queue for heavy work, which work that hangs cannot block for long."""

import contextlib
import threading
import time
from collections.abc import Iterator


class Turns:
    """The limit is on each turn, not on the wait: a long queue that gave up waiting would all start at once."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._changed = threading.Condition()
        self._holder: object = None
        self._ends_at = 0.0

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        with self._changed:
            while self._holder and (left := self._ends_at - time.monotonic()) > 0:
                self._changed.wait(left)
            self._holder = mine = object()
            self._ends_at = time.monotonic() + self._seconds
        try:
            yield
        finally:
            with self._changed:
                if self._holder is mine:
                    self._holder = None
                    self._changed.notify()
