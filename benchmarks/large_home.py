"""A home with 200 projects and 2 GB of transcripts, beside the idle monit of the `monit` benchmark.

Each project is a registered repository with settings, instructions, a hook and five skills, and has a folder of
sessions in the home. Nine in ten of those have a memory. Sessions go on being written while the daemon idles.
"""

import json
import os
import re
import time
from pathlib import Path

import psutil

from benchmarks import monit
from benchmarks.base import rig
from benchmarks.base.figure import Figure
from tests.support.agent_samples import SKILL, prose
from tests.support.world import wait_for, write

_TRANSCRIPTS_EACH, _RECORDS_EACH = 5, 100
_LONG_AGO = time.time() - 7 * 86400


def measure(world, quick):
    projects, gigabytes, idle_seconds = (20, 0.02, 5) if quick else (200, 2, 305)
    sessions = build(world, projects, gigabytes)
    daemon = world.daemon()
    pid = daemon.process.pid
    _wait_until_read(pid)
    yield Figure("Guarded files", len(world.json("status", "--files")["files"]), "files")
    yield Figure("Watches", watches_of(pid), "watches", at_most=1999)
    for name, folder in (("that is there", sessions[1]), ("that is new", sessions[0])):
        began = time.perf_counter()
        daemon.wait_for_copy(write(folder / "memory/new.md", "A new note.\n"))
        yield Figure(f"A note in a memory folder {name} is copied after", time.perf_counter() - began, "s")
        rig.wait_until_idle(pid)

    peer = monit._start_monit(world, world.base / "files", rig.many_files(world.base / "files", 1000))
    before = [rig.cpu_seconds(one) for one in (pid, peer.pid)]
    for second in range(idle_seconds):
        with (sessions[second % 3] / "live.jsonl").open("a") as transcript:
            transcript.write(_record(second, 200))
        time.sleep(1)
    used = [100 * (rig.cpu_seconds(one) - was) / idle_seconds for one, was in zip((pid, peer.pid), before, strict=True)]
    yield Figure("Idle CPU", used[0], "%", used[1], "monit on 1,000 files", at_most=0.1)
    yield Figure("Resident memory", rig.resident_mib(pid), "MiB")


def _wait_until_read(pid):
    """A child process reads each transcript once."""

    def is_done():
        rig.wait_until_idle(pid)
        return not psutil.Process(pid).children()

    wait_for(is_done, "the first reading of the transcripts", 900, every=1)


def build(world, projects, gigabytes):
    """Returns each project's folder of sessions."""
    size = int(gigabytes * 2**30 / projects / _TRANSCRIPTS_EACH / _RECORDS_EACH)
    transcript = "".join(_record(number, size) for number in range(_RECORDS_EACH))
    store, sessions = world.store(), []
    roots = [world.base / "work" / f"project-{number}" for number in range(projects)]
    for number, root in enumerate(roots):
        _project(world, root)
        store.registry.register(root)
        sessions.append(folder := world.home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(root)))
        for session in range(_TRANSCRIPTS_EACH):
            os.utime(write(folder / f"{number}-{session}.jsonl", transcript), (_LONG_AGO, _LONG_AGO))
        for name in ("MEMORY", "build", "people") if number % 10 else ():
            write(folder / f"memory/{name}.md", prose(f"{name} {number}"))
    write(world.home / ".claude.json", json.dumps({"projects": {str(root): {"allowedTools": []} for root in roots}}))
    write(world.home / ".claude/settings.json", '{"cleanupPeriodDays": 365}')
    store.db.close()
    return sessions


def _project(world, root):
    write(root / "CLAUDE.md", prose(root.name))
    write(root / ".claude/settings.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    write(root / ".claude/hooks/format.sh", "#!/bin/sh\n")
    for skill in "abcde":
        write(root / f".claude/skills/{skill}/SKILL.md", SKILL)
        write(root / f".claude/skills/{skill}/scripts/run.py", f"print({root.name!r})\n")
    for module in range(20):
        write(root / f"src/module{module}/code.py", "pass\n")
    world.commit(cwd=root)


def _record(number, size):
    message = {"role": "user", "content": "x" * size}
    parent = f"u{number - 1}" if number else None
    return json.dumps({"type": "user", "uuid": f"u{number}", "parentUuid": parent, "message": message}) + "\n"


def watches_of(pid):
    return sum(one.read_text().count("inotify wd:") for one in Path(f"/proc/{pid}/fdinfo").iterdir() if one.exists())
