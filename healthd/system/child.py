"""Call a function in a passing child, for work whose memory or time a long-lived process must not take on."""

import contextlib
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def call_in_child(work: Callable[[], T], seconds: float | None = None) -> T:
    """`work` goes by a pipe, so its arguments may hold secrets. Raises OSError, or TimeoutError after `seconds`."""
    # -P keeps a cloned repository's own `fallbacks` or `healthd` off the path.
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(command, input=pickle.dumps(work), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    try:
        result: T = pickle.loads(done.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise ChildProcessError(f"ended with status {done.returncode}") from None
    return result


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        answer = pickle.load(sys.stdin.buffer)()
    pickle.dump(answer, sys.stdout.buffer)
