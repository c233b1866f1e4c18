"""Threads that wait a moment for more work before they end, since starting one takes longer than most checks do."""

import os
import queue
import threading
from collections.abc import Callable

_LINGER_SECONDS = 0.02
_Job = tuple[Callable[[], None], Callable[[], None]]
_idle: list[queue.SimpleQueue[_Job]] = []
os.register_at_fork(after_in_child=_idle.clear)


def run_on_a_thread(work: Callable[[], None], then: Callable[[], None]) -> None:
    """`then` is called once the thread is free again. Raises RuntimeError if the system refuses a thread."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put((work, then))


def _serve(inbox: queue.SimpleQueue[_Job]) -> None:
    job: _Job | None = inbox.get()
    while job:
        work, then = job
        try:
            work()
            _idle.append(inbox)
        finally:
            then()
        job = _next(inbox)


def _next(inbox: queue.SimpleQueue[_Job]) -> _Job | None:
    try:
        return inbox.get(timeout=_LINGER_SECONDS)
    except queue.Empty:
        try:
            _idle.remove(inbox)
        except ValueError:
            # Someone has just taken it, and its job is on the way.
            return inbox.get()
        return None
