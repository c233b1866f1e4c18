"""Work that runs when it is due, never twice at once, on a bounded number of threads that exist only meanwhile."""

import contextlib
import logging
import math
import threading
from collections.abc import Callable

from healthd.errors import describe
from healthd.system import clock

_RETRY_SECONDS = 0.25
_log = logging.getLogger(__name__)


class Pool:
    """A share of the threads. Work that waits or hangs in one pool takes nothing from another."""

    def __init__(self, width: int, patience: float, most: int, *, is_vital: bool = False) -> None:
        """`width` workers run at once. One that takes over `patience` seconds lets another start, up to `most` in all.

        When the system refuses a thread, the work of a vital pool is done without one. All other work waits.
        """
        self.is_vital = is_vital
        self.due: dict[DebouncedWorker, float] = {}
        self.began: dict[DebouncedWorker, float] = {}
        self.retry_at = 0.0
        self._width, self._patience, self._most = width, patience, most

    def first(self) -> tuple["DebouncedWorker | None", float]:
        """The worker to run next, and when it may."""
        if not self.due or len(self.began) >= self._most:
            return None, math.inf
        worker, youngest = min(self.due, key=self.due.__getitem__), sorted(self.began.values())[-self._width :]
        has_room_at = youngest[0] + self._patience if len(youngest) == self._width else 0
        return worker, max(self.due[worker], has_room_at, self.retry_at)


# There are only a few of these workers, however many workspaces there are.
_SERVICES = Pool(width=32, patience=0, most=32)


class DebouncedWorker:
    def __init__(self, work: Callable[[], None], pool: Pool = _SERVICES) -> None:
        self.is_stopped = False
        self._work = work
        self._pool = pool
        self._due: dict[Pool, float] = {}
        self._idle = threading.Event()
        self._idle.set()

    def due_in(self, seconds: float, pool: Pool | None = None) -> None:
        """No later than this, if its pool has room by then; an earlier deadline stands."""
        due, pool = clock.now() + seconds, pool or self._pool
        with DISPATCHER.changed:
            if due < self._due.get(pool, math.inf) and not self.is_stopped:
                self._due[pool] = due
                self._queue()

    def stop(self) -> None:
        with DISPATCHER.changed:
            self.is_stopped = True
            self._leave_queues()

    def wait(self, seconds: float) -> None:
        self._idle.wait(max(0.0, seconds))

    def start(self, pool: Pool) -> None:
        """For the dispatcher alone, which holds its lock."""
        self._idle.clear()
        try:
            threading.Thread(target=self._run, args=(pool,), daemon=True).start()
        except (RuntimeError, MemoryError):
            DISPATCHER.note_refusal()
            if not pool.is_vital:
                self._idle.set()
                pool.retry_at = clock.now() + _RETRY_SECONDS
                return
            DISPATCHER.by_itself = lambda: self._run(pool)
        pool.began[self] = clock.now()
        self._leave_queues()

    def _run(self, pool: Pool) -> None:
        try:
            self._work()
        except Exception as error:
            _log.error("A pass failed: %s", describe(error), exc_info=_log.isEnabledFor(logging.DEBUG))
        finally:
            with DISPATCHER.changed:
                del pool.began[self]
                self._idle.set()
                self._queue()

    def _queue(self) -> None:
        if self._idle.is_set():
            for pool, due in self._due.items():
                pool.due[self] = due
                DISPATCHER.pools.add(pool)
            DISPATCHER.wake()

    def _leave_queues(self) -> None:
        for pool in self._due:
            pool.due.pop(self, None)
        self._due = {}


class _Dispatcher:
    """The one thread that waits for deadlines. Its lock guards every worker and pool."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.pools: set[Pool] = set()
        self.by_itself: Callable[[], None] | None = None
        self._is_running = False
        self._has_warned = False
        clock.LISTENERS.append(self.wake)

    def wake(self) -> None:
        with self.changed:
            self.changed.notify()
            if not self._is_running:
                # The next deadline tries again.
                with contextlib.suppress(RuntimeError):
                    threading.Thread(target=self._run, daemon=True).start()
                    self._is_running = True

    def note_refusal(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            _log.warning("The system refused a thread (see `ulimit -u` and `-v`). Repairs go on; other work waits.")

    def _run(self) -> None:
        while True:
            # Every worker depends on this thread, so it outlasts a shortage of memory.
            with contextlib.suppress(MemoryError):
                with self.changed:
                    self._start_next()
                work, self.by_itself = self.by_itself, None
                if work:
                    work()

    def _start_next(self) -> None:
        now, soonest = clock.now(), math.inf
        for pool in self.pools:
            worker, at = pool.first()
            if worker and at <= now:
                worker.start(pool)
                return
            soonest = min(soonest, at)
        self.changed.wait(clock.timeout_until(soonest))


DISPATCHER = _Dispatcher()
