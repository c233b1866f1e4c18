"""Salvage on seeded damage, beside json-repair.

Each document has 16 top-level sections of scalars, tables and records. It is cut at a random byte, or has 1 to 64
bytes overwritten with NULs or random bytes, or, unless minified, has a line replaced.
Only files that no longer parse count, and there is no history.

A value is intact if the damage spared its text, even where it took its key or its parent's. A value is
wrong if the original has no such value at that path, or if a list item mixes two records.

Speed is CPU time, our best of three runs, on a list of records that is cut short.
"""

import json
import time

import json_repair

from benchmarks.base.figure import Figure
from fallbacks import parse, salvage
from tests.support.damage import FORMATS, KINDS, score, trials


def measure(world, quick):
    for name in FORMATS:
        cases = [case for kind in KINDS for case in trials(name, kind, 10 if quick else 150)]
        recall, wrong = _scored(cases, lambda data, format: parse(salvage(data, format).data, format))
        yield Figure(f"{name}: intact values recovered", recall, "%", at_least=95)
        yield Figure(f"{name}: wrong values", wrong, "values", at_most=0)
        if name in ("json", "json-minified"):
            recall, wrong = _scored(cases, lambda data, _: json_repair.loads(data.decode("utf-8", "replace")))
            yield Figure(f"{name}: intact values recovered by json-repair", recall, "%")
            yield Figure(f"{name}: wrong values from json-repair", wrong, "values")
    large = _cut_json(1_000_000 if quick else 10_000_000)
    small = large[: len(large) // 10]
    ours, tenth = (_seconds(lambda data=data: salvage(data, "json"), 3) for data in (large, small))
    theirs = _seconds(lambda: json_repair.repair_json(large.decode()), 1)
    size = len(large) / 1e6
    yield Figure(f"Speed on {size:.0f} MB of cut JSON", size / ours, "MB/s", size / theirs, "json-repair", at_least=5)
    yield Figure("Time for ten times the size", ours, "s", tenth, "a tenth of it", at_most=12)


def _scored(cases, recover):
    scores = [score(data, format, span, recover(damaged, format)) for data, format, damaged, span in cases]
    return 100 * sum(one[1] for one in scores) / sum(one[0] for one in scores), sum(len(one[2]) for one in scores)


def _cut_json(size):
    records = [{"id": n, "name": f"session {n}", "tags": ["a", "b"], "cost": n / 7} for n in range(size // 60)]
    return json.dumps({"version": 1, "sessions": records}).encode()[:size]


def _seconds(work, times):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(times))
