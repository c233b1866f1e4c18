"""Copy 5,000 small files, pass over them again, and restore them all, beside restic. Then ten times as many.

Each is one whole command, by the clock, and the median of several rounds in which the two take turns.

The files have about 1.5 KB each, in skills and memory folders, and are deleted before each restore. restic spends a
fixed half second on its key, so the ratios move by about a tenth with the machine's speed.
"""

import os
import random
import shutil
import statistics
import subprocess
import time

from benchmarks.base.figure import Figure
from tests.support import needs
from tests.support.trees import tree_of
from tests.support.world import HEALTHD, write

_FILES, _IN_A_SKILL = 5000, 25
_STEPS = ("first copy", "pass with nothing new", "`restore`", "`recover --yes`")


def measure(world, quick):
    restic, rounds = needs.need_program("restic"), 1 if quick else 5
    folder = _fill(world.home / ".claude", _FILES)
    times = [(_ours(world, folder), _theirs(world, folder, restic)) for _ in range(rounds)]
    ours, theirs = ([statistics.median(step) for step in zip(*side, strict=True)] for side in zip(*times, strict=True))
    for step, mine, peer in zip(_STEPS, ours, [*theirs, theirs[-1]], strict=True):
        yield Figure(f"{_FILES:,} files: {step}", mine, "s", peer, "restic", at_most=1)
    if not quick:
        for step, large, small in zip(_STEPS, _ours(world, _fill(folder, 10 * _FILES)), ours, strict=True):
            yield Figure(f"{10 * _FILES:,} files: {step}", large, "s", small, f"{_FILES:,} files", at_most=12)


def _fill(folder, count):
    """Four in five are skills' files, and the rest memory notes. Each has about 1.5 KB of its own."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(3000)]
    for number in range(count):
        text = "".join(" ".join(chance.choices(words, k=12)) + "\n" for _ in range(chance.randint(5, 35)))
        group, place = divmod(number, _IN_A_SKILL)
        if group % 5 == 0:
            write(folder / f"projects/-work-{group}/memory/note-{place}.md", text)
        elif place == 0:
            write(folder / f"skills/s{group}/SKILL.md", f"---\nname: s{group}\ndescription: A skill.\n---\n{text}")
        else:
            write(folder / f"skills/s{group}/{('scripts', 'references')[place % 2]}/{place}.txt", text)
    return folder


def _ours(world, folder):
    shutil.rmtree(world.state, ignore_errors=True)
    whole = tree_of(folder)
    times = [_timed(HEALTHD, "diagnose"), _timed(HEALTHD, "diagnose")]
    for command in (["restore", folder], ["recover", "--yes"]):
        shutil.rmtree(folder)
        times.append(_timed(HEALTHD, *command))
        assert tree_of(folder) == whole
    return times


def _theirs(world, folder, restic):
    place = world.base / "restic"
    shutil.rmtree(place, ignore_errors=True)
    os.environ["RESTIC_PASSWORD"] = "benchmark"
    command = [restic, "--quiet", "--repo", place / "repository", "--cache-dir", place / "cache"]
    _timed(*command, "init")
    backup = [*command, "backup", folder]
    times = [_timed(*backup), _timed(*backup)]
    # As for healthd, since ext4 is slower to make files when it has just deleted thousands.
    shutil.rmtree(folder)
    times.append(_timed(*command, "restore", "latest", "--target", place / "restored"))
    (place / "restored" / folder.relative_to("/")).rename(folder)
    return times


def _timed(*command):
    # So that neither waits for what was written before it.
    os.sync()
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began
