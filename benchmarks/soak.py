"""Thirty minutes of edits, damage, commands and workspaces coming and going, against one daemon.

The history is set to keep three minutes, so that the store reaches its bound within the run. Each figure is the
peak of the last third of the run, beside the peak of the middle third.
"""

import itertools
import random
import shutil
import time

import psutil

from benchmarks.base import rig
from benchmarks.base.figure import Figure
from tests.support import bmad
from tests.support.storm import document
from tests.support.world import content, wait_for

_MEASURES = (("Resident memory", "MiB", 1.02), ("Descriptors", "", 1.25), ("Threads", "", 1.25), ("Store", "MiB", 1.15))


def measure(world, quick):
    seconds = 45 if quick else 1800
    world.settings(f"[history]\nmax_age_days = {180 / 86400}\n")
    roots = [world.base / f"soak{number}" for number in range(4)]
    files = list(itertools.chain(*zip(*(rig.many_files(root, 500) for root in roots), strict=True)))
    chance = random.Random(1)
    # Edits must replace like with like, or the last good copies alone grow until every file has had its turn.
    for path in files:
        path.write_bytes(document(chance))
    world.commit(cwd=roots[0])
    process = psutil.Process(world.daemon(*roots).process.pid)
    samples, began = [], time.monotonic()
    for number, path in enumerate(itertools.cycle(files)):
        if time.monotonic() - began > seconds:
            break
        _edit_then_damage(world, path, chance)
        if number % 50 == 0:
            _pass_through(world, world.base / "guest")
        store = sum(file.stat().st_size for file in list(world.state.rglob("*.db"))) + _size(world.state / "backups")
        samples.append((rig.resident_mib(process.pid), process.num_fds(), process.num_threads(), store / 2**20))
        time.sleep(0.3)
    yield Figure("Repairs", len(samples), "")
    third = len(samples) // 3
    for index, (name, unit, bound) in enumerate(_MEASURES):
        middle, last = (max(sample[index] for sample in part) for part in (samples[third:-third], samples[-third:]))
        yield Figure(name, last, unit, middle, "the middle third", at_most=bound)


def _edit_then_damage(world, path, chance):
    store, whole = world.store(), document(chance)
    path.write_bytes(whole)
    wait_for(lambda: store.versions.last_good_bytes(path) == whole, "a copy", 120)
    store.db.close()
    path.write_bytes(whole[: chance.randrange(len(whole) - 1)])
    wait_for(lambda: content(path) == whole, "a repair", 120)


def _pass_through(world, root):
    bmad.small_v3(root)
    for arguments in (["init"], ["pause"], ["resume"], ["status"], ["forget", "--purge"]):
        assert world.run("-C", root, *arguments).status == 0
    shutil.rmtree(root)


def _size(folder):
    sizes = 0
    for file in folder.glob("*"):
        try:
            sizes += file.stat().st_size
        except FileNotFoundError:
            continue
    return sizes
