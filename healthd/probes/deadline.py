"""Work that may hang, as any read of a dead mount does."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from healthd.probes.mounts import remote_mount_of

T = TypeVar("T")
FIRST_LIMIT = 1.0
_LIMIT_BESIDE_A_STALL = 0.05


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


_overdue: dict[tuple[str, str, str], Attempt[Any]] = {}


def in_time(path: str, doing: str, work: Callable[[], T], seconds: float | None = None, *, follow: bool = True) -> T:
    """Do `work` on a path, or raise TimeoutError. On a local disk, which does not hang, it is a plain call.

    Work that is overdue is not started again, and is waited for again only if `seconds` are given.
    """
    mount = remote_mount_of(path, follow=follow)
    if mount is None:
        return work()
    for key, attempt in _overdue.copy().items():
        if not attempt.is_running:
            _overdue.pop(key, None)
    key = (mount, path, doing)
    earlier: Attempt[T] | None = _overdue.get(key)
    if seconds is None:
        # A dead mount costs one wait, not one for each file on it.
        is_stalled = any(other == mount for other, _, _ in _overdue.copy())
        seconds = 0 if earlier else _LIMIT_BESIDE_A_STALL if is_stalled else FIRST_LIMIT
    attempt = earlier or Attempt(work)
    try:
        result: T = attempt.result(seconds)
    except TimeoutError:
        _overdue[key] = attempt
        raise
    return result
