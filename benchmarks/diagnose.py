"""`healthd diagnose` on a real BMAD v6 install, as a whole process, beside importing the five core dependencies."""

import shutil
import sys

from benchmarks.base import rig
from benchmarks.base.figure import Figure
from tests.support import bmad
from tests.support.world import HEALTHD


def measure(world, quick):
    bmad.real(bmad.V6, world.project)
    world.commit()
    runs = 3 if quick else 21
    from_nothing = ["sh", "-c", '"$0" -rf "$1" && exec "$2" diagnose', shutil.which("rm"), str(world.state), HEALTHD]
    five, first, again = rig.median_wall_times(
        [[sys.executable, "-c", rig.FIVE], from_nothing, [HEALTHD, "diagnose"]], runs
    )
    yield Figure("`diagnose` on BMAD v6", again, "ms", five, "importing the five", at_most=2)
    yield Figure("The same with an empty store, which copies every file", first, "ms", five, "importing the five")
