"""The daemon, with three registered projects, beside a large file that is rewritten each second.

CPU is the daemon's, with its children's, from before the first rewrite until it is idle after the last. Its peer is
`json.loads` of each version. Bytes written are the larger of `wchar` and `write_bytes`, beside the file's own bytes.
The store holds 2,000 other files, so that its indexes span many pages.
"""

import gc
import json
import os
import shutil
import signal
import time

import psutil

from benchmarks.base import rig
from benchmarks.base.figure import Figure
from tests.support.agent_activity import by_rename
from tests.support.busy_config import BusyConfig, as_claude_does, slowly_in_place
from tests.support.real_agents import isolated, run_agent
from tests.support.world import content, wait_for, write

_CASES = (
    ("2 MB", 2, as_claude_does, {}),
    ("2 MB, in place", 2, slowly_in_place, {}),
    ("2 MB, one line", 2, by_rename, {"indent": None}),
    ("2 MB of long strings", 2, as_claude_does, {"pasted": 1000}),
    ("17 MB", 17, as_claude_does, {}),
    ("17 MB, one line, in place", 17, slowly_in_place, {"indent": None}),
)


def measure(world, quick):
    roots = [world.base / f"project{number}" for number in range(3)]
    for root in roots:
        write(root / "CLAUDE.md", "# Rules\n")
    rig.many_files(roots[0], 100 if quick else 2000)
    for name, megabytes, save, shape in _CASES[: 2 if quick else None]:
        config = BusyConfig(megabytes * 10**6, roots, **shape)
        shutil.rmtree(world.home / ".claude", ignore_errors=True)
        write(world.home / ".claude/settings.json", "{}")
        os.environ["HEALTHD_HOME"] = str(world.base / f"state of {name}".replace(" ", "-"))
        yield from _run(world, name, roots, config, save, 5 if quick else 20)
    if not quick:
        yield from _with_the_real_agent(world)


def _with_the_real_agent(world):
    """Its first session may convert the file, so that one comes before the daemon."""
    os.environ["HEALTHD_HOME"] = str(world.state)
    # It would take out what it calls `history`.
    path = write(world.home / ".claude.json", BusyConfig(2 * 10**6).text().replace('"history"', '"prompts"'))
    assert run_agent(world, "claude").status == 0
    daemon = world.daemon()
    for number in range(3):
        with isolated(world, "claude", ["mcp", "add", f"server{number}", "--", "true"]) as (process, _):
            assert process.communicate("", 120) and process.returncode == 0
        assert run_agent(world, "claude").status == 0
    daemon.wait_for_copy(path)
    newest, store = content(path), world.store()
    assert b"server2" in newest and len(newest) > 10**6 and "[config." not in daemon.log
    added = store.db.rows(
        "SELECT sum(length(data)), (SELECT count(*) FROM blobs WHERE length(data) > 1e5) FROM differences"
    )
    yield Figure("Claude Code, 3 sessions and 3 new servers: differences", added[0][0] / 1000, "kB")
    yield Figure("Claude Code: whole copies", added[0][1], "", at_most=1)
    path.write_bytes(b"")
    wait_for(lambda: content(path) == newest, "the daemon to restore the newest version", 60, every=0.1)


def _run(world, name, roots, config, save, rewrites):
    path = write(world.home / ".claude.json", config.text())
    daemon = world.daemon(*roots)
    pid = daemon.process.pid
    rig.wait_until_idle(pid)
    before, parsing, written = _used(pid), 0.0, 0
    for _ in range(rewrites):
        due, text = time.monotonic() + 1, config.advance()
        data = text.encode()
        parsing += _parse_seconds(data)
        written += len(data)
        save(path, text)
        time.sleep(max(0.3, due - time.monotonic()))
    rig.wait_until_idle(pid)
    cpu, wchar, write_bytes, memory = (now - was for now, was in zip(_used(pid), before, strict=True))
    yield Figure(f"{name}: CPU", 1000 * cpu / rewrites, "ms", 1000 * parsing / rewrites, "json.loads", at_most=4)
    ours = max(wchar, write_bytes)
    yield Figure(f"{name}: written", ours / rewrites / 1000, "kB", written / rewrites / 1000, "the agent", at_most=0.05)
    yield Figure(f"{name}: more memory", memory, "MiB", len(data) / 2**20, "the file", at_most=3)

    path.write_bytes(b"")
    wait_for(lambda: content(path) == data, "the daemon to restore the newest version", 60, every=0.1)
    save(path, text := config.advance())
    rig.wait_until_idle(pid)
    daemon.stop(signal.SIGKILL)
    path.write_bytes(b"")
    world.spawn("recover")
    assert content(path) == text.encode(), "`recover` did not restore the newest version"


def _parse_seconds(data):
    # Collecting this process's own objects is no part of parsing.
    gc.disable()
    began = time.process_time()
    value = json.loads(data)
    seconds = time.process_time() - began
    del value
    gc.enable()
    return seconds


def _used(pid):
    io = psutil.Process(pid).io_counters()
    return rig.cpu_seconds(pid), io.write_chars, io.write_bytes, rig.resident_mib(pid)
