"""Work that may hang, as any read of a dead mount does."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Attempt(Generic[T]):
    """Runs on a thread of its own, which does not keep the process alive."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._values: list[T] = []
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def result(self, seconds: float) -> T:
        """Raises what the work raised, or TimeoutError if it is still running. It may be asked again."""
        self._thread.join(max(0.0, seconds))
        if self._error:
            raise self._error
        if not self._values:
            raise TimeoutError
        return self._values[0]

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._values.append(work())
        except Exception as error:
            self._error = error
