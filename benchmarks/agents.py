"""What guarding the agents costs in a large home, and whether ordinary activity is left alone.

Size: two worlds hold the same five agents' files. One also has 2 GB of transcripts in 400 files, last written an
hour ago, and 100,000 files in the project's `node_modules`. After one `diagnose` in each, the installed command
runs in turn in both, and the medians are compared. Then a daemon starts in the large one, and its inotify watches
are counted in /proc.

Activity: for ten minutes under a daemon, three writers share `~/.claude.json` under its lock, by rename and in
place, while three more save Gemini's settings in place, edit settings and append to a memory file. `diagnose` runs
beside them. Counted are repairs, warnings in those reports and in the daemon's log, updates that were lost, and the
versions that are kept of the busy file.
"""

import json
import os
import re
import statistics
import time
import uuid
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.base.figure import Figure
from tests.support import agent_samples
from tests.support.agent_activity import Activity
from tests.support.world import World, codes, write

_TRANSCRIPTS = 400


def measure(world, quick):
    files = agent_samples.set_up(world)
    yield from _activity(world, files, 10 if quick else 600)
    with pytest.MonkeyPatch.context() as patch, World(patch, show_logs=False) as large:
        agent_samples.set_up(large)
        with pytest.MonkeyPatch.context() as inner, World(inner, show_logs=False) as small:
            agent_samples.set_up(small)
            _fill(large, 2**31 // (50 if quick else 1), 2_000 if quick else 100_000)
            rounds = [[_diagnose(one) for one in (large, small)] for _ in range(4 if quick else 16)]
        ours, peer = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
        yield Figure("First diagnose, large home", rounds[0][0], "ms")
        yield Figure("Repeated diagnose, large home", ours, "ms", peer, "without them", at_most=1.5)
        yield Figure("inotify watches, large home", _watches(large.daemon().process.pid), "watches", at_most=499)


def _activity(world, files, seconds):
    daemon, warnings, deadline = world.daemon(), Counter(), time.monotonic() + seconds
    with Activity(files, longest_rest=2) as activity:
        while time.monotonic() < deadline:
            warnings.update(codes(world.json("diagnose")))
            time.sleep(1)
    daemon.wait_for_copy(files.main)
    warnings.update(re.findall(" is (?:degraded|critical).*", daemon.log))
    lost = (
        agent_samples.main_config()["numStartups"]
        + len(activity.startups)
        - agent_samples.load(files.main)["numStartups"]
    )
    yield Figure(f"Writes in {seconds} s of ordinary activity", len(activity.writes), "writes")
    yield Figure("Repairs", len(world.repairs()), "repairs", at_most=0)
    yield Figure("Warnings", warnings.total(), "warnings", at_most=0)
    for warning, count in warnings.items():
        yield Figure(f"of them: {warning.strip()}", count, "")
    yield Figure("Updates lost", lost, "updates", at_most=0)
    yield Figure("Versions kept of the busy file", len(world.store().versions.of(files.main)), "versions", at_most=12)
    daemon.stop()


def _fill(world, transcript_bytes, modules):
    lines, parent = [], None
    for number in range(transcript_bytes // _TRANSCRIPTS // 5000):
        own = str(uuid.UUID(int=number))
        message = {"role": "user", "content": "word " * 1000}
        lines.append(json.dumps({"parentUuid": parent, "uuid": own, "type": "user", "message": message}) + "\n")
        parent = own
    data = "".join(lines).encode()
    for number in range(_TRANSCRIPTS):
        agent_samples.age(
            write(world.home / f".claude/projects/-work-{number % 40}/{uuid.UUID(int=number)}.jsonl", data)
        )
    for number in range(modules):
        write(world.project / f"node_modules/package-{number // 20}/lib/{number % 20}.js", "")


def _diagnose(world):
    """In milliseconds."""
    environment = {**os.environ, "HOME": str(world.home), "HEALTHD_HOME": str(world.state)}
    began = time.perf_counter()
    result = world.spawn("diagnose", env=environment, cwd=world.project)
    assert result.status == 0, result.out + result.err
    return (time.perf_counter() - began) * 1000


def _watches(pid):
    return sum(entry.read_text().count("inotify wd:") for entry in Path(f"/proc/{pid}/fdinfo").iterdir())
