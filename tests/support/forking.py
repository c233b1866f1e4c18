"""Real child processes that start at once, because they are forked from one that has imported healthd."""

import contextlib
import multiprocessing.forkserver
import os
import signal
import subprocess
import sys
import tempfile

from healthd import cli
from tests.support.world import REPOSITORY

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


class Forked:
    """Calls `work` in the present folder and environment. It has as much of `Popen`'s interface as tests use."""

    def __init__(self, work, *arguments, log=None):
        # The server does not inherit `sys.path` before Python 3.13, and finds the tests through its directory.
        with contextlib.chdir(REPOSITORY):
            multiprocessing.forkserver.ensure_running()
        self._process = _CONTEXT.Process(target=_run, args=(dict(os.environ), log, work, arguments))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._process.name, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_as_script(*arguments):
    sys.exit(cli.run(list(arguments)))


def _run(environment, log, work, arguments):
    os.environ.clear()
    os.environ.update(environment)
    # The server may have remembered the folder of an earlier test.
    tempfile.tempdir = None
    if log:
        with open(log, "ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
    work(*arguments)
