"""Seeded sequences of edits, saves, moves, git, stow and rsync against the daemon. See tests/support/everyday.

EVERYDAY_SEEDS, such as `7` or `1-20`, chooses the runs. Each change by healthd is printed with the steps before it.

No step is damage. The daemon's waits are cut short between steps, so that it does all that it ever would. As a control,
each project ends with a plain `rm`, which must be repaired.
"""

import collections
import os
import sys

import pytest

from benchmarks.base.figure import Figure
from tests.support.everyday.sequences import Everyday
from tests.support.world import World


def measure(world, quick):
    first, _, last = os.environ.get("EVERYDAY_SEEDS", "1" if quick else "1-10").partition("-")
    done, failures = collections.Counter(), 0
    for seed in range(int(first), int(last or first) + 1):
        with pytest.MonkeyPatch.context() as patch, World(patch, show_logs=False) as own:
            everyday = Everyday(own, seed, projects=4)
            everyday.live(further_steps=5 if quick else 40)
        done += everyday.done
        failures += len(everyday.failures)
        print(f"Seed {seed}: {everyday.done.total()} steps.", *everyday.failures, sep="\n\n", file=sys.stderr)
    yield Figure("Sequences in which healthd changed a file", failures, "", at_most=0)
    yield Figure("Steps of ordinary work", done.total(), "")
    yield Figure("of them with git", sum(count for name, count in done.items() if name.startswith("git_")), "")
    yield Figure("Kinds of step", len(done), "")
