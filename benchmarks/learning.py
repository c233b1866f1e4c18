"""Learning beside a fixed order, and the disk forecast on a real tmpfs.

The simulation has 50 seeds of 100 faults. One of four remedies cures 90% of them and the others 15%; midway,
another becomes the best. The tmpfs, of 64 MiB, fills steadily over a minute under a daemon with default settings.
"""

from benchmarks.base.figure import Figure
from tests.support.disk_filling import fill_under_a_daemon
from tests.support.remedy_simulation import attempts


def measure(world, quick):
    seeds = range(5 if quick else 50)
    learned, fixed = (sum(attempts(seed, 100, learning=on) for seed in seeds) for on in (True, False))
    yield Figure("Attempts with learning", learned, "", fixed, "fixed order", at_most=0.7)
    seconds = 20 if quick else 60
    warned_at, foretold = fill_under_a_daemon(world, seconds)
    yield Figure("Time gone at the warning", warned_at, "s", seconds, "until full", at_most=0.5)
    yield Figure("Forecast", foretold, "s", seconds - warned_at, "really left", at_least=0.75, at_most=1.25)
