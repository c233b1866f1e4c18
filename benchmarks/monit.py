"""healthd beside Debian's monit, on the same 1,000 files.

monit runs a one-second cycle, with a checksum test and a `cp` from a good copy for each file. healthd has its
default settings. Each in turn repairs 100 different files that are cut in half, one at a time, at random moments.
Then both idle together for five minutes, which takes in every periodic check. Memory is read last.
"""

import shutil
import statistics
import subprocess
import time

from benchmarks.base import rig
from benchmarks.base.figure import Figure
from tests.support.world import wait_for, write

# After a repair monit needs a cycle to see the file whole again.
_REST = (0.3, 1.3)


def measure(world, quick):
    faults, idle_seconds = (5, 5) if quick else (100, 305)
    root = world.base / "files"
    files = rig.many_files(root, 1000)
    monit = _start_monit(world, root, files)
    theirs = rig.repair_times(files, faults, _REST)
    monit.terminate()
    monit.wait()

    ours = world.daemon(root).process
    rig.wait_until_idle(ours.pid)
    times = rig.repair_times(files, faults, _REST)
    median = statistics.median(theirs)
    yield Figure("Fault to repair, median", statistics.median(times), "ms", median, "monit", at_most=1 / 3)
    yield Figure(f"Fault to repair, worst of {faults}", max(times), "ms", median, "monit's median", at_most=1)

    monit = _start_monit(world, root, files)
    before = [rig.cpu_seconds(process.pid) for process in (ours, monit)]
    time.sleep(idle_seconds)
    used = [
        100 * (rig.cpu_seconds(one.pid) - was) / idle_seconds for one, was in zip((ours, monit), before, strict=True)
    ]
    yield Figure("Idle CPU", used[0], "%", used[1], "monit", at_most=0.1)
    memory = rig.resident_mib(ours.pid)
    yield Figure("Resident memory", memory, "MiB", rig.bare_five_mib(world), "the five dependencies", at_most=1.45)
    yield Figure("Resident memory", memory, "MiB", rig.resident_mib(monit.pid), "monit")


def _start_monit(world, root, files):
    program = shutil.which("monit")
    if program is None:
        raise SystemExit("This benchmark needs monit: apt-get install monit")
    folder = world.base / "monit"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(root, folder / "good")
    lines = ["set daemon 1", *(f"set {name} {folder}/{name}" for name in ("pidfile", "idfile", "statefile", "log"))]
    for number, path in enumerate(files):
        restore = f"{shutil.which('cp')} {folder / 'good' / path.relative_to(root)} {path}"
        lines.append(f'check file f{number} with path {path}\n  if failed checksum then exec "{restore}"')
    control = write(folder / "monitrc", "\n".join(lines) + "\n")
    control.chmod(0o600)
    process = world.start([program, "-I", "-c", control], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(lambda: (folder / "log").exists() and "started" in (folder / "log").read_text(), "monit to start")
    time.sleep(2)
    return process
