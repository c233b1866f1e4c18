"""Does healthd see what becomes of the real agents' MCP servers?

Claude Code and Codex run against a stub model, in a network namespace with only loopback. Each is killed in the middle
of a turn, which leaves behind a server that ignores the end of its input. Then Claude Code runs with a server that
crashes, and once more after that is mended. `codex exec` logs no start, so it has no part in that.

It needs `unshare` and about 600 MB of packages.
"""

import psutil

from benchmarks.base.figure import Figure
from tests.support.mcp_servers import entry, is_running, name, of_servers, started
from tests.support.real_agents import PACKAGES, run_agent
from tests.support.world import wait_for, write


def measure(world, quick):
    configs = {"claude": world.home / ".claude.json", "codex": world.home / ".codex/config.toml"}
    for agent in ["claude"] if quick else configs:
        name(configs[agent], db=entry(world, "stays", agent))
        seen = _around_a_kill(world, agent)
        yield _figure(f"{PACKAGES[agent]}: its server while it lives, once it is killed, and once ended", seen)
    name(configs["claude"], db=entry(world))
    broken = write(world.base / "serve.py.broken", "")
    run_agent(world, "claude")
    seen = ["the database is gone" in str(_warnings(world))]
    broken.unlink()
    run_agent(world, "claude")
    yield _figure(f"{PACKAGES['claude']}: a failed start, and the next good one", [*seen, not _warnings(world)])


def _around_a_kill(world, agent):
    seen, before = [], len(started(world))

    def kill():
        pid = wait_for(lambda: next(filter(is_running, started(world)[before:]), None), "the server")
        seen.append(not _warnings(world))
        (parent := psutil.Process(pid).parent()).kill()
        wait_for(lambda: not is_running(parent.pid), "the agent to end")

    run_agent(world, agent, [kill])
    seen.append("outlived its agent" in str(_warnings(world)))
    world.run("recover", "--remedy", "end-orphans")
    return [*seen, not any(map(is_running, started(world)))]


def _warnings(world):
    return [one["message"] for one in of_servers(world.json("diagnose"))]


def _figure(title, seen):
    return Figure(title, sum(seen), f"of {len(seen)} right", at_least=len(seen))
