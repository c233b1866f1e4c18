"""Does the model learn that a write was queued, or an answer partial?

The real Claude Code and Codex run against a stub model that records what it is sent, in a network namespace with
only loopback. Their entry for the real reference server is rewritten by `healthd memory protect`. The model makes
one write, and the server is killed; then it calls each of the server's nine tools. A second session starts with the
server still down. A call counts if the model's copy of its result has the notice, holds the entry that it should,
and is an error only where nothing was found. Each miss is printed. At the end the server returns, and must hold the
writes and nothing else.

It needs `unshare` and about 600 MB of packages.
"""

import json
import shutil

from benchmarks.base.figure import Figure
from tests.support.memory.rig import Reference, entity
from tests.support.real_agents import PACKAGES, Use, run_agent
from tests.support.world import wait_for, write

_RELATION = {"relations": [{"from": "early", "to": "late", "relationType": "precedes"}]}
_QUEUED = ["Queued by healthd"]
# Each call, with the words that the model must be told.
_IN_THE_OUTAGE = [
    (Use("create_entities", entity("late", "a late fact", "a slip")), _QUEUED),
    (Use("create_relations", _RELATION), _QUEUED),
    (Use("add_observations", {"observations": [{"entityName": "early", "contents": ["an added fact"]}]}), _QUEUED),
    (Use("delete_observations", {"deletions": [{"entityName": "late", "observations": ["a slip"]}]}), _QUEUED),
    (Use("delete_relations", _RELATION), _QUEUED),
    (Use("delete_entities", {"entityNames": ["absent"]}), _QUEUED),
    (Use("search_nodes", {"query": "late fact"}), ["partial", "a late fact"]),
    (Use("open_nodes", {"names": ["early"]}), ["partial", "an added fact"]),
    (Use("read_graph", {}), ["partial", "an early fact", "a late fact"]),
    (Use("search_nodes", {"query": "absent"}), ["partial"]),
]
_IN_THE_NEXT_SESSION = [
    (Use("create_entities", entity("last", "a last fact")), _QUEUED),
    (Use("search_nodes", {"query": "fact"}), ["partial", "an early fact", "a last fact"]),
]
_WRITTEN = ["an early fact", "an added fact", "a late fact", "a last fact"]


def measure(world, quick):
    for agent in ["codex"] if quick else ["claude", "codex"]:
        for folder in (world.home, world.state, world.base / "server"):
            shutil.rmtree(folder, ignore_errors=True)
        server = Reference(world)
        server.file.unlink(missing_ok=True)
        world.settings("[memory]\ntimeout = 60\n")
        _configure(world, agent, server.entry)
        assert world.run("memory", "protect").status == 0
        opening = [Use("create_entities", entity("early", "an early fact")), server.crash]
        well, *results = _results(world, agent, [*opening, *(use for use, _ in _IN_THE_OUTAGE)])
        assert "an early fact" in well.text and "healthd" not in well.text, well
        results += _results(world, agent, [use for use, _ in _IN_THE_NEXT_SESSION])
        calls = [*_IN_THE_OUTAGE, *_IN_THE_NEXT_SESSION]
        missed = [
            use.tool
            for (use, words), result in zip(calls, results, strict=True)
            if not all(one in result.text for one in words) or (result.is_error and words != ["partial"])
        ]
        name = f"{PACKAGES[agent]}: the model is told (misses: {', '.join(missed) or 'none'})"
        yield Figure(name, len(calls) - len(missed), f"of {len(calls)} calls", at_least=len(calls))
        server.down.unlink()
        wait_for(lambda: world.run("memory", "sync").status == 0, "the queue to drain")
        wrong = len(set(server.texts()) ^ set(_WRITTEN)) + server.file.read_text().count("healthd")
        yield Figure("Entries lost or invented", wrong, "entries", at_most=0)


def _results(world, agent, script):
    run = run_agent(world, agent, script)
    assert run.status == 0, run.out + run.err
    return run.results


def _configure(world, agent, entry):
    if agent == "claude":
        write(world.home / ".claude.json", json.dumps({"mcpServers": {"memory": entry}}))
        write(world.home / ".claude/settings.json", json.dumps({"permissions": {"allow": ["mcp__memory"]}}))
        return
    keys = {**entry, "required": True, "startup_timeout_sec": 60, "default_tools_approval_mode": "approve"}
    tables = {"mcp_servers.memory": keys, "mcp_servers.memory.env": keys.pop("env")}
    lines = [[f"[{name}]", *(f"{k} = {json.dumps(v)}" for k, v in table.items())] for name, table in tables.items()]
    write(world.home / ".codex/config.toml", "".join(f"{line}\n" for table in lines for line in table))
