"""Let many requests for one answer share the work."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Shared(Generic[T]):
    """Callers share the next run, never the one under way, which may have read a file before it was damaged."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._joining = threading.Lock()
        self._running = threading.Lock()
        self._next: Future[T] | None = None

    def __call__(self) -> T:
        with self._joining:
            leads = self._next is None
            run = self._next = self._next or Future()
        if leads:
            with self._running:
                with self._joining:
                    self._next = None
                try:
                    run.set_result(self._work())
                except BaseException as error:
                    run.set_exception(error)
        return run.result()
