"""Work that runs when it is due, never twice at once, on a thread that exists only meanwhile."""

import logging
import math
import threading
import time
from collections.abc import Callable

from healthd.errors import describe

_log = logging.getLogger(__name__)


class Lane:
    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._due = math.inf
        self._thread: threading.Thread | None = None
        self.is_stopped = False

    def due_in(self, seconds: float) -> None:
        """No later than this; an earlier deadline stands."""
        due = time.monotonic() + seconds
        with self._changed:
            if due < self._due and not self.is_stopped:
                self._due = due
                self._changed.notify()
                if self._thread is None:
                    self._thread = threading.Thread(target=self._run, daemon=True)
                    self._thread.start()

    def stop(self) -> None:
        with self._changed:
            self.is_stopped, self._due = True, math.inf
            self._changed.notify()

    def wait(self, seconds: float) -> None:
        if thread := self._thread:
            thread.join(max(0.0, seconds))

    def _run(self) -> None:
        while self._await_turn():
            try:
                self._work()
            except Exception as error:
                _log.error("A pass failed: %s", describe(error), exc_info=_log.isEnabledFor(logging.DEBUG))

    def _await_turn(self) -> bool:
        with self._changed:
            while self._due != math.inf:
                if self._due <= time.monotonic():
                    self._due = math.inf
                    return True
                self._changed.wait(self._due - time.monotonic())
            self._thread = None
            return False
