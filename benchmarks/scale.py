"""Ten times the files, in one workspace or in a hundred, beside one workspace of 1,000.

Time is the daemon's CPU time from its start until it is idle, with an empty store. Memory is resident.
"""

import os
import statistics

from benchmarks.base import rig
from benchmarks.base.figure import Figure


def measure(world, quick):
    faults = 5 if quick else 30
    small = _run(world, "small", 1, 1000, faults)
    for name, large in (
        ("10,000 files", _run(world, "large", 1, 10_000, faults)),
        ("100 workspaces of 100 files", _run(world, "many", 100, 100, faults)),
    ):
        for index, (what, unit, bound) in enumerate((("start", "s", 10), ("memory", "MiB", 10), ("repair", "ms", 2))):
            yield Figure(f"{name}: {what}", large[index], unit, small[index], "1,000 files", at_most=bound)


def _run(world, name, workspaces, files_each, faults):
    roots = [world.base / name / str(number) for number in range(workspaces)]
    files = [path for root in roots for path in rig.many_files(root, files_each)]
    os.environ["HEALTHD_HOME"] = str(world.base / f"state-{name}")
    daemon = world.daemon(*roots)
    pid = daemon.process.pid
    rig.wait_until_idle(pid)
    start = rig.cpu_seconds(pid)
    repair = statistics.median(rig.repair_times(files, faults, (0.3, 0.4)))
    memory = rig.resident_mib(pid)
    daemon.stop()
    return start, memory, repair
