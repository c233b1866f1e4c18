"""Does a slip ever show a secret, and does masking cost time in proportion to the text?

The configs are model-written, in eight layouts of five formats, with seeded secrets that no shape gives away. Each
gets every single slip, and is masked with no other version to go by. A secret shows if six characters of it do.
"""

import json
import time

from benchmarks.base.figure import Figure
from healthd.redact import mask_alike
from tests.support.planted import WRITERS, Secrets, planted, servers, slips


def measure(world, quick):
    # The tests use the seeds 0 and 1.
    cases = [
        (name, damaged, secrets)
        for seed in range(100, 101 if quick else 105)
        for name in WRITERS
        for text, secrets in planted(seed, name)
        for damaged in slips(text)
    ]
    leaks = sum(bool(secrets.shown_in(mask_alike(damaged, "", name)[0])) for name, damaged, secrets in cases)
    yield Figure(f"Slips that show a secret, of {len(cases):,}", leaks, "slips", at_most=0)
    small, large = (_seconds_per_mib(count) for count in (60, 120 if quick else 1000))
    yield Figure("Masking both sides of a diff of 1 MiB", large, "s/MiB", small, "at 60 KiB", at_most=2)


def _seconds_per_mib(count):
    secrets = Secrets(0)
    text = json.dumps({"projects": {f"/p/{number}": servers(secrets) for number in range(count)}}, indent=2)
    mask_alike(text[:2000], "", "a.json")
    start = time.process_time()
    mask_alike(text[:-9], text, "a.json")
    return (time.process_time() - start) / (len(text) / 2**20)
