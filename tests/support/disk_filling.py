"""Fill a real tmpfs at a steady rate, under a daemon with default settings."""

import time

from tests.support import bmad
from tests.support.mounts import tmpfs

_MIB = 64


def fill_under_a_daemon(world, seconds):
    """Returns when the daemon warned, and how many seconds healthd then said were left."""
    with tmpfs(world.project, f"{_MIB}m"):
        bmad.small_v3(world.project)
        daemon = world.daemon()
        with (world.project / "debug.log").open("wb", buffering=0) as log:
            began = time.monotonic()
            while "disk.forecast" not in daemon.log:
                gone = time.monotonic() - began
                assert gone < 0.9 * seconds, "The daemon gave no warning."
                log.write(bytes(max(0, int(_MIB * 2**20 * gone / seconds) - log.tell())))
                time.sleep(0.05)
            [prediction] = world.json("insights")["predictions"]
            warned_at = seconds * log.tell() / (_MIB * 2**20)
        daemon.stop()
    return warned_at, prediction["seconds_left"]
