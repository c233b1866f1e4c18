"""10,000 seeded faults against one daemon, in 25 git workspaces at once. See tests/chaos for the invariants.

CHAOS_SEED chooses another storm. The first broken invariant ends the run, and names its seed, fault and file.

Each of the 10,000 files meets one fault. The run takes about 8 minutes on an idle machine.
"""

import os

from benchmarks.base.figure import Figure
from tests.support.storm import Storm


def measure(world, quick):
    workspaces, files_each = (20, 50) if quick else (25, 400)
    storm = Storm(world, int(os.environ.get("CHAOS_SEED", "1")), workspaces, files_each)
    storm.rage()
    yield Figure(
        "Faults survived with every invariant intact", storm.done.total(), "", at_least=workspaces * files_each
    )
    for name, count in storm.done.most_common():
        yield Figure(f"of them: {name.replace('_', ' ')}", count, "")
