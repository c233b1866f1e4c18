"""Do the real programs delete the sessions that healthd says they will, and keep what its remedies say?

Claude Code and Gemini CLI each start twice over the same old sessions: once on their default, and once after
`keep-sessions`. The reference memory server is started by the real npx, written to, moved by `memory-move`, and read
again after its folder in npx's cache was emptied of the graph. Last, the check is timed on 200 projects.

It needs `unshare`, npm and about 1 GB of packages.
"""

import json
import os
import re
import subprocess
import time

from benchmarks.base.figure import Figure
from healthd.app.guard import Guard
from healthd.checks.retention import check_retention
from tests.support.agent_samples import dumps, finding, load
from tests.support.memory.rig import REFERENCE, entity
from tests.support.needs import need_program
from tests.support.old_sessions import claude_session, gemini_session
from tests.support.real_agents import Use, run_agent
from tests.support.world import ORIGINAL_ENVIRONMENT, write

_AGES = (90, 31, 29, 1)
# Claude Code begins its sweep some seconds after it starts.
_TURNS = {"claude": {"script": [Use("Bash", {"command": "/bin/sleep 12"})], "arguments": ["--allowedTools", "Bash"]}}


def measure(world, quick):
    for agent, session in (("claude", claude_session), ("gemini", gemini_session)):
        yield from _retention(world, agent, session)
    yield _graph(world)
    yield from _cost(world, 20 if quick else 200)


def _retention(world, agent, session):
    def deleted_by_a_start():
        (world.home / ".claude/.last-cleanup").unlink(missing_ok=True)
        run_agent(world, agent, **_TURNS.get(agent, {}))
        return sum(not path.exists() for path in sessions)

    sessions = [session(world, days) for days in _AGES]
    message = finding(world.json("diagnose"), "transcript.expiring")["message"]
    due = int(re.search(r"(\d+) of them are due", message)[1])
    yield Figure(f"Sessions called due, {agent}", due, "", deleted_by_a_start(), "deleted", at_most=1, at_least=1)
    sessions = [session(world, days) for days in _AGES]
    world.run("recover", "--remedy", "keep-sessions")
    yield Figure(f"Sessions deleted after keep-sessions, {agent}", deleted_by_a_start(), "", at_most=0)


def _graph(world):
    for name in ("npm_config_cache", "NPM_CONFIG_CACHE"):
        os.environ.pop(name, None)
    world.settings("[checks.memory]\nenabled = false\n")
    entry = {"command": need_program("npx"), "args": ["-y", f"{REFERENCE}@2026.8.31"]}
    config = write(world.home / ".cursor/mcp.json", dumps({"mcpServers": {"memory": entry}}))
    _call(world, entry, "create_entities", entity("kettle", "It is descaled on Fridays."))
    path = finding(world.json("diagnose"), "memory.in_cache")["path"]
    world.run("recover", "--yes")
    os.unlink(path)
    read = _call(world, load(config)["mcpServers"]["memory"], "read_graph", {})
    return Figure("Entities that outlive the cache, of 1", len(read["structuredContent"]["entities"]), "", at_least=1)


def _call(world, entry, tool, arguments):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    env = {**ORIGINAL_ENVIRONMENT, "npm_config_cache": str(world.home / ".npm"), **entry.get("env", {})}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with world.start([entry["command"], *entry["args"]], env=env, **pipes) as server:
        for method, params in (("initialize", hello), ("tools/call", {"name": tool, "arguments": arguments})):
            print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            reply = json.loads(server.stdout.readline())
    return reply["result"]


def _cost(world, projects):
    (world.home / ".claude/settings.json").unlink()
    for number in range(projects * 10):
        claude_session(world, number % 29, f"-work-{number % projects}")
    scope = Guard(world.store(), None).scope
    scope.survey()
    for which in ("first", "later"):
        began = time.process_time()
        assert list(check_retention.run(scope))
        seconds = time.process_time() - began
        yield Figure(f"A {which} check of {projects * 10:,} sessions in {projects} projects", seconds * 1000, "ms CPU")
