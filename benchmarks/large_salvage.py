"""What one gap costs in a large document, beside parsing the whole one.

The document is a list of records, with 4 KiB of NULs in its middle. Times are CPU time, each the best of two runs.
"""

import time

from benchmarks.base.figure import Figure
from fallbacks import parse, salvage
from tests.support.large_documents import large, with_gap


def measure(world, quick):
    for format in ("yaml", "toml", "json"):
        data = large(format, 100_000 if quick else 5_000_000)
        damaged, name = with_gap(data), f"{len(data) / 1e6:.1f} MB of {format.upper()}"
        peer = _seconds(parse, data, format)
        # JSON's parser is written in C, so no reader in Python comes near it.
        target = None if quick or format == "json" else 2.5
        yield Figure(name, _seconds(salvage, damaged, format), "s", peer, "a parse", at_most=target)
        yield Figure(f"{name}, with history", _seconds(salvage, damaged, format, data), "s", peer, "a parse")


def _seconds(function, *arguments):
    def once():
        start = time.process_time()
        function(*arguments)
        return time.process_time() - start

    return min(once(), once())
