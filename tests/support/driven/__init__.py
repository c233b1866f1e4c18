"""The real daemon, with a clock that the test drives. `daemon.py` is the other end of this."""

import contextlib
import itertools
import socket

from tests.support.driven.daemon import run
from tests.support.forking import Forked
from tests.support.world import Daemon, wait_for

A_GLANCE, A_MOMENT, A_WHILE = 0.5, 5, 120
"""Seconds. They outlast the wait for isolated damage, a burst, and every wait."""
_NUMBERS = itertools.count()


def start(world, *arguments):
    """As `world.daemon`, but sooner, and the result has a `clock`. That runs like a real one until it is driven."""
    number = next(_NUMBERS)
    address, log = world.base / f"clock-{number}", world.base / f"daemon-driven-{number}.log"
    log.touch()
    process = world.adopt(Forked(run, str(address), list(map(str, arguments)), log=log))
    daemon = Daemon(world, process, log)
    daemon.clock = Clock(address)

    def answers():
        assert process.poll() is None, daemon.log
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            daemon.clock.await_ready()
            return True

    wait_for(answers, "the daemon to start", 180)
    daemon.wait_until_ready()
    return daemon


class Clock:
    def __init__(self, address):
        self._address = address

    def await_ready(self):
        self._ask("await_ready")

    def let_pass(self, seconds):
        """Returns once the daemon has seen all that happened so far, and done what fell due in that time."""
        self._ask("let_pass", seconds)

    def run_periodic_jobs(self):
        """Each of them once, to its end. `let_pass` leaves them be, so that they hide no lost event."""
        self._ask("run_periodic_jobs")

    @contextlib.contextmanager
    def stopped(self):
        """No wait ends by itself meanwhile, however slow the machine is."""
        self._ask("stand_still")
        yield
        self._ask("go_on")

    @contextlib.contextmanager
    def main_loop_hanging(self):
        self._ask("hold_main_loop")
        yield
        self._ask("release_main_loop")

    def _ask(self, *words):
        with socket.socket(socket.AF_UNIX) as line:
            line.settimeout(120)
            line.connect(str(self._address))
            line.sendall(" ".join(map(str, words)).encode())
            assert line.recv(10) == b"done", "See the daemon's log."
