"""Run something in a child process that gets SIGKILL just before its Nth step."""

import itertools
import os
import signal
import sys
import threading

from tests.support.forking import Forked

_STEPS = {
    "open",
    "write",
    "flush",
    "fsync",
    "fchmod",
    "rename",
    "replace",
    "link",
    "symlink",
    "unlink",
    "mkdir",
    "rmdir",
}
_STEPS |= {"ftruncate", "truncate", "sendall"}
# Some of these open a file for each process on the machine.
_ONLY_READ = ("healthd.probes.", "healthd.system.linux", "healthd.system.portable", "psutil")
_SQL_STEPS_IN = {"transaction", "_migrate"}


def crash_at_each_step(within, work, *arguments):
    """Yields before each run, so that the caller can set the scene; ends after the first run that is not killed.

    Steps are calls that change the disk, counted while a function called `within` is running.
    Each yielded function makes its run, and returns whether it was killed.
    """
    for step in itertools.count(1):
        was_killed = []

        def run(step=step, was_killed=was_killed):
            status = Forked(_child, within, step, work, arguments).wait(120)
            assert status in (0, -signal.SIGKILL)
            was_killed.append(status != 0)
            return was_killed[0]

        yield run
        if not was_killed[0]:
            return


def command(*arguments):
    from healthd import cli

    with open(os.devnull, "w") as sys.stdout:
        cli.run(list(arguments))
    sys.stdout = None


def _child(within, step, work, arguments):
    running, steps = set(), itertools.count(1)

    def profile(frame, event, function):
        if event in ("call", "return") and frame.f_code.co_name == within:
            running.add(frame) if event == "call" else running.discard(frame)
        elif running and _is_step(frame, event, function) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    # Profiling is slow, so it is on only from the first call of `within`.
    def trace(frame, event, _):
        if frame.f_code.co_name == within:
            running.add(frame)
            sys.setprofile(profile)
            sys.settrace(None)

    threading.settrace(trace)
    sys.settrace(trace)
    work(*arguments)


def _is_step(frame, event, function):
    if event != "c_call":
        # It renames through ctypes, whose calls no profiler sees.
        return event == "call" and frame.f_code.co_name == "_rename"
    if frame.f_globals["__name__"].startswith(_ONLY_READ):
        return False
    if function.__name__ == "execute":
        return frame.f_code.co_name in _SQL_STEPS_IN
    return function.__name__ in _STEPS and not isinstance(getattr(function, "__self__", None), (str, bytes))
