"""HTTP under 100 clients at once.

A real daemon guards a small BMAD workspace. For each route, 100 clients connect to its Unix socket, wait until all
are connected, and then ask at the same instant; that is done ten times. An error is a failed connection or a status
other than 200. The time for one such round of /diagnose is set beside 100 requests made one after another, which
share no work. Last, a persona is deleted while automatic repairs are paused, and two recoveries are asked for at
once; the figure is the most and the fewest repairs that any such pair made.
"""

import statistics
import time

from benchmarks.base.figure import Figure
from tests.support import bmad
from tests.support.http import Client

CLIENTS = 100


def measure(world, quick):
    workspace = bmad.small_v3(world.project)
    world.daemon()
    world.run("pause")
    ask, rounds = Client(world.state), 2 if quick else 10
    seconds = {}
    for route in ("/healthz", "/metrics", "/diagnose"):
        results = [_round(ask, route) for _ in range(rounds)]
        seconds[route] = statistics.median(took for took, _ in results)
        yield Figure(f"{route}, {CLIENTS} clients at once", sum(errors for _, errors in results), "errors", at_most=0)

    began = time.perf_counter()
    assert all(ask("GET /diagnose").status == 200 for _ in range(CLIENTS))
    in_turn = time.perf_counter() - began
    yield Figure(f"{CLIENTS} diagnoses at once", seconds["/diagnose"], "s", in_turn, "one after another", at_most=1)

    made = []
    for _ in range(rounds):
        before = len(world.repairs())
        workspace.pm.write_text("")
        assert all(reply.status == 200 for reply in ask.together(["POST /recover"] * 2))
        made.append(len(world.repairs()) - before)
    yield Figure("Two recoveries at once, most", max(made), "repairs", at_most=1)
    yield Figure("Two recoveries at once, fewest", min(made), "repairs", at_least=1)


def _round(ask, route):
    """Seconds, and errors. One failed connection counts for all."""
    began = time.perf_counter()
    try:
        errors = sum(reply.status != 200 for reply in ask.together([f"GET {route}"] * CLIENTS))
    except (OSError, RuntimeError):
        errors = CLIENTS
    return time.perf_counter() - began, errors
