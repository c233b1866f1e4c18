"""Run a command on a real terminal."""

import contextlib
import os
import pty
import sys

from healthd import cli
from tests.support.forking import Forked


def on_a_terminal(world, answers, *arguments, **variables):
    """Each answer is typed as a line. Returns the exit status, and all that the terminal showed."""
    ours, theirs = pty.openpty()
    variables = {"TERM": "xterm", "NO_COLOR": "", **variables}
    process = world.adopt(Forked(_run, os.ttyname(theirs), list(map(str, arguments)), variables))
    os.write(ours, "".join(f"{answer}\n" for answer in answers).encode())
    shown = b""
    # Reading ends when nobody has the other side open, so ours stays open until the command shows that it has.
    while b"\0" not in shown:
        shown += os.read(ours, 65536)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while more := terminal.read(65536):
            shown += more
    return process.wait(), shown.replace(b"\0", b"", 1).decode()


def _run(terminal, arguments, variables):
    os.environ.update(variables)
    descriptor = os.open(terminal, os.O_RDWR | os.O_NOCTTY)
    for number in range(3):
        os.dup2(descriptor, number)
    os.write(descriptor, b"\0")
    with open(descriptor) as sys.stdin:
        sys.exit(cli.run(arguments))
