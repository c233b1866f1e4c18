"""Call a function in a passing child, for work whose memory or time a long-lived process must not take on."""

import contextlib
import functools
import io
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, TypeVar, cast

T = TypeVar("T")
# -P keeps a cloned repository's own `fallbacks` or `healthd` off the path.
_COMMAND = [sys.executable, "-P", "-m", __name__]
_IDLE_SECONDS = 10


def call_in_child(work: Callable[[], T], seconds: float | None = None) -> T:
    """`work` goes by a pipe, so its arguments may hold secrets. Raises OSError, or TimeoutError after `seconds`."""
    try:
        done = subprocess.run(_COMMAND, input=pickle.dumps(work), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    try:
        result: T = pickle.loads(done.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise ChildProcessError(f"ended with status {done.returncode}") from None
    return result


class LingeringChild:
    """For calls that come in runs, where a start for each would cost too much. It ends soon after the last."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._timer: threading.Timer | None = None

    def call(self, work: Callable[[], T], cpu_seconds: float) -> T:
        """Raises OSError, or TimeoutError. The limit is on processor time, so a busy machine gets the same answer."""
        request = pickle.dumps(functools.partial(_within, cpu_seconds, work))
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._process is None or self._process.poll() is not None:
                self._end()
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            requests, answers = cast(tuple[IO[bytes], IO[bytes]], (self._process.stdin, self._process.stdout))
            try:
                requests.write(request)
                requests.flush()
                result: T = pickle.load(answers)
            except (OSError, EOFError, pickle.UnpicklingError):
                if (status := self._end()) == -signal.SIGPROF:
                    raise TimeoutError from None
                raise ChildProcessError(f"ended with status {status}") from None
            self._timer = threading.Timer(_IDLE_SECONDS, self._end)
            self._timer.daemon = True
            self._timer.start()
            return result

    def _end(self) -> int | None:
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return None
            with contextlib.suppress(OSError), process:
                process.kill()
            return process.wait()


def _within(cpu_seconds: float, work: Callable[[], T]) -> T:
    # Unhandled, the signal ends the process, even inside a regular expression.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    return work()


if __name__ == "__main__":
    calls, output = cast(io.BufferedReader, sys.stdin.buffer), sys.stdout.buffer
    with contextlib.redirect_stdout(sys.stderr):
        while calls.peek(1):
            pickle.dump(pickle.load(calls)(), output)
            output.flush()
