"""What a hook call with nothing to say costs, against a bare `python -c pass` of the same interpreter.

The installed script is started as an agent starts it, with the event on a pipe, in a healthy workspace of 1,000
guarded files. Each call alternates with one of the peer, and the medians of their wall times are compared.
The cases run with no daemon, and again with a daemon that is stopped by SIGSTOP while the store is locked.
Two figures have no target: a repeated failure, which has to be classified, and a session start that has to diagnose,
because a file has changed and nothing reported it.
"""

import contextlib
import itertools
import json
import signal
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

from benchmarks.base.figure import Figure
from tests.support import bmad
from tests.support.world import HEALTHD, World, write

_CALL = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {"stdout": "a line\n" * 1000}}
_EVENTS = {"after a tool call": {"hook_event_name": "PostToolUse", **_CALL}, "at session start": {}}


def measure(world: World, quick: bool) -> Iterator[Figure]:
    rounds = 10 if quick else 100
    workspace = bmad.small_v3(world.project)
    write(world.project / "healthd.toml", '[[files]]\npath = "state/*.json"\nrole = "state"\n')
    for number in range(1000):
        write(world.project / f"state/{number}.json", json.dumps({"number": number}))

    def compare(name: str, fields: dict, rounds: int, target: float | None, before: Callable = lambda: None) -> Figure:
        ours, bare = [], []
        for _ in range(rounds):
            before()
            event = {"session_id": "s", "cwd": str(world.project), "hook_event_name": "SessionStart", **fields}
            ours.append(_milliseconds([HEALTHD, "hook", "claude"], json.dumps(event)))
            bare.append(_milliseconds([sys.executable, "-c", "pass"], ""))
        return Figure(name, statistics.median(ours), "ms", statistics.median(bare), "python -c pass", at_most=target)

    world.run("diagnose")
    for name, fields in _EVENTS.items():
        yield compare(f"Quiet, {name}, no daemon", fields, rounds, 3)

    # A batch whose items fail for different reasons is no loop, so the hook stays quiet.
    failure, names = (
        {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash"},
        iter(itertools.product("abcdefgh", repeat=3)),
    )

    def another_failure() -> None:
        name = "".join(next(names))
        failure.update(
            tool_input={"command": f"grep -c {name} notes"}, error=f"Exit code 2\ngrep: no such option --{name}"
        )

    def first_failure() -> None:
        another_failure()
        failure["session_id"] = failure["error"]

    yield compare("Quiet, after a session's first failure", failure, rounds, 3, first_failure)
    del failure["session_id"]
    compare("The two that are only kept", failure, 2, None, another_failure)
    yield compare("Classifying a session's third or later failure", failure, rounds // 5, None, another_failure)

    daemon = world.daemon(world.project)
    with contextlib.closing(sqlite3.connect(world.state / "store.db", 30)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        daemon.process.send_signal(signal.SIGSTOP)
        for name, fields in _EVENTS.items():
            yield compare(f"Quiet, {name}, hung daemon and locked store", fields, rounds, 3)
    daemon.stop(signal.SIGKILL)

    yield compare("Session start that must diagnose", {}, rounds // 5, None, workspace.pm.touch)


def _milliseconds(command: list[str], text: str) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    elapsed = time.perf_counter() - began
    assert done.stdout == "", f"The hook had something to say: {done.stdout}"
    return elapsed * 1000
