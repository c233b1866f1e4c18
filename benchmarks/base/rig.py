"""Workspaces of many files, and ways to measure a process that guards them."""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.support.world import World, content, wait_for, write

FIVE = "import apscheduler.schedulers.background, watchdog.observers, psutil, tenacity; from pydantic import BaseModel"
_FIVE_STARTED = f"""{FIVE}
import sys, watchdog.events
class Settings(BaseModel):
    interval: int = 60
scheduler = apscheduler.schedulers.background.BackgroundScheduler()
scheduler.add_job(psutil.disk_usage, "interval", ["."], seconds=Settings().interval)
scheduler.start()
observer = watchdog.observers.Observer()
observer.schedule(watchdog.events.FileSystemEventHandler(), ".")
observer.start()
print(flush=True)
sys.stdin.read()
"""


def many_files(root: Path, count: int) -> list[Path]:
    """JSON files of about 2 KB, each different, a hundred to a folder."""
    write(root / "healthd.toml", '[[files]]\npath = "data/*/*.json"\nrole = "state"\n')
    return [
        write(
            root / f"data/{number // 100}/{number}.json",
            json.dumps({f"key{key}": f"{root.name} {number} {key} " * 3 for key in range(40)}, indent=1),
        )
        for number in range(count)
    ]


def repair_times(files: list[Path], count: int, rest: tuple[float, float]) -> list[float]:
    """Milliseconds from cutting a file in half until it is whole, for `count` different files."""
    chance, times = random.Random(1), []
    for path in chance.sample(files, count):
        time.sleep(chance.uniform(*rest))
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        began = time.perf_counter()
        while content(path) != whole:
            assert time.perf_counter() - began < 60, f"{path} was not repaired"
            time.sleep(0.001)
        times.append(1000 * (time.perf_counter() - began))
    return times


def cpu_seconds(pid: int) -> float:
    """Of all its threads, dead ones too, and of its finished children."""
    times = psutil.Process(pid).cpu_times()
    process_clock = (~pid << 3) | 2
    return time.clock_gettime(process_clock) + times.children_user + times.children_system


def resident_mib(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 2**20


def bare_five_mib(world: World) -> float:
    """A process that imports and starts APScheduler, watchdog, psutil, pydantic and tenacity."""
    process = world.start([sys.executable, "-c", _FIVE_STARTED], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return resident_mib(process.pid)


def wait_until_idle(pid: int) -> None:
    def is_idle() -> bool:
        before = cpu_seconds(pid)
        time.sleep(0.3)
        return cpu_seconds(pid) - before < 0.005

    wait_for(is_idle, "the process to be idle", 120)


def median_wall_times(commands: list[list[str]], runs: int) -> list[float]:
    """Milliseconds for each whole process. The commands take turns, so that noise hits them alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs + 1):
        for command, own in zip(commands, times, strict=True):
            began = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            own.append(1000 * (time.perf_counter() - began))
    return [statistics.median(own[1:]) for own in times]
