"""`healthd run`, with one more service, through which a test drives the clock."""

import contextlib
import itertools
import os
import socket
import threading
import time
from pathlib import Path

from healthd.daemon import process
from healthd.daemon.debounced_worker import DISPATCHER
from healthd.daemon.services import Service, all_services
from healthd.system import clock
from healthd.system.events.watches import Watches
from tests.support.forking import run_as_script

_LOOKS = (0.006, 0.25)
"""Seconds after a change by which the daemon has looked at it: as a rule, and at the latest."""


class _Control(Service):
    name = "the test's clock"
    address = ""

    def __init__(self, supervisor):
        super().__init__(supervisor)
        self._stop = contextlib.ExitStack()
        self._held, self._released = threading.Event(), threading.Event()
        self._bell, self._rang = Path(f"{self.address}.bell/bell"), threading.Event()
        self._bell.parent.mkdir()
        self._bell.touch()
        Watches(supervisor.source, lambda *_: self._rang.set()).cover([str(self._bell.parent)])
        listener = socket.create_server(self.address, family=socket.AF_UNIX)
        threading.Thread(target=self._serve, args=(listener,), daemon=True).start()

    def await_ready(self):
        self._await_main_thread()
        while not self.supervisor.is_ready:
            time.sleep(0.005)

    def let_pass(self, seconds):
        self._await_events()
        if not self.supervisor.source.is_ordered:
            # The portable source may still hold events back, so the daemon also looks, as it does when it polls.
            for worker in self.supervisor.workers.values():
                worker.run_checks(check for check in worker.guard.runner.checks() if check.roles and not check.slow)
        for start, end in itertools.pairwise([0, *(look for look in _LOOKS if look < seconds), seconds]):
            clock.advance(end - start)
            self._await_rest()
            self._await_events()

    def run_periodic_jobs(self):
        schedule, ran = self.supervisor.schedule, threading.Event()
        schedule.bring_forward(86400)
        # Jobs run in the order in which they fell due.
        schedule.set(self, {0.001: ran.set})
        ran.wait()
        schedule.set(self, {})
        self.let_pass(_LOOKS[-1])

    def stand_still(self):
        self.let_pass(0)
        self._stop.enter_context(clock.stopped())

    def go_on(self):
        self._await_events()
        self._stop.close()

    def hold_main_loop(self):
        self.supervisor.on_main_thread(self._held.set)
        self.supervisor.on_main_thread(self._released.wait)
        self._held.wait()

    def release_main_loop(self):
        self._released.set()

    def _serve(self, listener):
        while True:
            with listener.accept()[0] as line:
                name, *numbers = line.recv(100).decode().split()
                getattr(self, name)(*map(float, numbers))
                line.sendall(b"done")

    def _await_events(self):
        """inotify gives all events in one order, so the bell's comes after every earlier one."""
        self._rang.clear()
        os.utime(self._bell)
        self._rang.wait()

    def _await_rest(self):
        while True:
            was_at_rest = _is_at_rest()
            self._await_main_thread()
            if was_at_rest and _is_at_rest():
                return
            while not _is_at_rest():
                time.sleep(0.005)

    def _await_main_thread(self):
        done = threading.Event()
        self.supervisor.on_main_thread(done.set)
        done.wait()


def _is_at_rest():
    with DISPATCHER.changed:
        return not any(pool.began or any(due <= clock.now() for due in pool.due.values()) for pool in DISPATCHER.pools)


def run(address, arguments):
    _Control.address = address
    process.all_services = lambda: [*all_services(), _Control]
    run_as_script("run", *arguments)
