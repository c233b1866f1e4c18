"""The real daemon, whose waits a test can cut short: `python -m tests.support.hurried run`.

A guarded file named `tick.md` holds a number of seconds. What changed in its scope before that file did counts as
having been quiet for that much longer. Nothing else differs from `healthd run`.
"""

import contextlib
import math
import os
import sys
import time
from pathlib import Path

from tests.support.world import REPOSITORY, wait_for, write

TICK = "tick.md"
A_MOMENT, A_WHILE = 5, 120
"""Seconds. One outlasts a burst, the other every wait."""


def start(world, *workspaces):
    program = (sys.executable, "-m", "tests.support.hurried")
    return world.daemon(*(workspaces or [world.project]), program=program, cwd=REPOSITORY)


class Clock:
    """Of the scope that guards Claude Code's folder in `root`. Make it before the daemon starts."""

    def __init__(self, store, root):
        self._store = store
        self._file = write(root / ".claude/commands" / TICK, "0 0 0\n")

    def let_pass(self, seconds):
        """Returns once the daemon has done all that it would do in that time."""
        # A pass copies files and then repairs, so one tick's copy proves that the pass before it is over.
        self._tick(seconds, times=3)

    @contextlib.contextmanager
    def stopped(self):
        """For what takes a few milliseconds unless the machine is busy: the daemon sees it, but no wait ends."""
        self._tick(-1, times=1)
        yield
        self._tick(0, times=1)

    def _tick(self, seconds, times):
        name = time.monotonic()
        for number in range(times):
            data = f"{name} {seconds} {number}\n".encode()
            write(self._file.with_name("tick.new"), data).replace(self._file)
            wait_for(lambda data=data: self._store.versions.last_good_bytes(self._file) == data, "a tick", 120)


def _main():
    from healthd.__main__ import main
    from healthd.daemon.pacing import Pace

    note, ready_at = Pace.note, Pace.ready_at

    def hurried_note(pace, path, at, *, counts=True):
        if os.path.basename(path) != TICK:
            note(pace, path, at, counts=counts)
            return
        name, seconds, _ = map(float, Path(path).read_text().split())
        # Events come in order, so all that happened before the tick has been noted by now.
        if name != getattr(pace, "tick", None):
            pace.tick, pace.hurry = name, (at, seconds)

    def hurried_ready_at(pace, quiet_since, patience):
        until, seconds = getattr(pace, "hurry", (-math.inf, 0))
        if seconds < 0:
            return time.monotonic() + A_MOMENT
        return ready_at(pace, quiet_since, patience) - seconds * (quiet_since <= until)

    Pace.note, Pace.ready_at = hurried_note, hurried_ready_at
    main()


if __name__ == "__main__":
    _main()
