"""One slip of the hand in a freshly edited config, through `healthd recover`, beside json-repair.

The configs are seeded: MCP servers, agents' settings, packages, workflows and arbitrary trees, in many styles. One to
three members are added, changed or taken out, and then one bracket, quote, comma, colon or equals sign is left out or
doubled, so that the file no longer parses. Every second file has its version from before the edit as history.

A mend is exact if the file is byte for byte what was meant. Any other change that is made unasked is wrong.
json-repair writes the text anew, so it counts as exact if its value is right. Files are read by the standard
library, PyYAML and pyjson5, and by nothing of healthd's.
"""

import itertools
import json

import json_repair

from benchmarks.base.figure import Figure
from tests.support.slips import cases, is_broken, load, recover_all, strays

_SHARES = {"json": 4000, "jsonc": 1000, "json5": 1000, "yaml": 2000, "toml": 2000}
_FILES_IN_A_WORKSPACE = 100


def measure(world, quick):
    total = wrong = misplaced = 0
    for format, share in _SHARES.items():
        made = list(cases(format, share // 50 if quick else share))
        starts = range(0, len(made), _FILES_IN_A_WORKSPACE)
        batches = (recover_all(world, made[at : at + _FILES_IN_A_WORKSPACE], f"{format}-{at}") for at in starts)
        outcomes = list(zip(made, itertools.chain.from_iterable(batches), strict=True))
        exact = [unasked == case.meant for case, (unasked, _) in outcomes]
        yield Figure(
            f"{format}: mended exactly, unasked", _share(exact), "%", at_least=85 if format == "json" else None
        )
        yield Figure(f"{format}: the same, with history", _share(exact[1::2]), "%")
        yield Figure(f"{format}: the same, without", _share(exact[::2]), "%")
        total += len(made)
        wrong += sum(unasked not in (case.meant, case.damaged) for case, (unasked, _) in outcomes)
        changed = ((case, agreed) for case, (_, agreed) in outcomes if agreed != case.damaged)
        misplaced += sum(is_broken(agreed, format) or bool(strays(case, agreed)) for case, agreed in changed)
        if format == "json":
            right = [json.dumps(json_repair.loads(one.damaged)) == json.dumps(load(one.meant, format)) for one in made]
            yield Figure("json: right value from json-repair", _share(right), "%")
            yield Figure("json: wrong value from json-repair", 100 - _share(right), "%")
    yield Figure(f"Wrong automatic changes in {total:,}", wrong, "files", at_most=0)
    yield Figure("With --yes, a value where it never was", misplaced, "files", at_most=0)


def _share(outcomes):
    return 100 * sum(outcomes) / len(outcomes)
