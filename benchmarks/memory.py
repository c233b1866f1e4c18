"""The memory proxy.

Latency: one raw client makes the same small search of the reference server directly, through healthd, and
through mcp-proxy (streamable HTTP on loopback, one kept-alive connection).
Calls alternate between the three; the figure is each median less the direct one.

Replay: queues of two sizes are delivered by `healthd memory sync` to a stand-in for OpenMemory, whose cost per
write is constant. The reference server rewrites its whole file on each write, so it cannot be linear itself.

Loss: 1,000 writes by the official client, with the server or the proxy killed by SIGKILL at 40 random points.
"""

import http.client
import itertools
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.base.figure import Figure
from healthd.memory.state import ServerState
from healthd.memory.target import Target
from tests.support import needs
from tests.support.memory.openmemory import OpenMemory
from tests.support.memory.rig import Reference, entity, free_port, is_listening, name_server
from tests.support.memory.storm import storm
from tests.support.world import HEALTHD, wait_for

_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
_SEARCH = {"name": "search_nodes", "arguments": {"query": "deploy"}}


def measure(world, quick):
    reference = Reference(world)
    yield _latency(world, reference, 200 if quick else 2000)
    count, kills = (200, 4) if quick else (1000, 40)
    reference.file.unlink()
    acknowledged = storm(
        world, reference.direct, reference.env, lambda n: ("create_entities", entity(str(n))), count, kills
    )
    stored = list(map(int, reference.names()))
    wrong = len(set(acknowledged) - set(stored)) + sum(a >= b for a, b in itertools.pairwise(stored))
    yield Figure(f"Acknowledged writes lost or out of order, of {len(acknowledged):,}", wrong, "writes", at_most=0)
    few, many = (100, 1000) if quick else (1000, 10_000)
    small, large = _replay(world, few), _replay(world, many)
    yield Figure(f"Replay of {many:,} queued writes, each", large, "ms", small, f"of {few:,}", at_most=1.5)


def _latency(world, reference, calls):
    env = {**os.environ, **reference.env}
    ways = [
        _over_stdio(world, reference.direct, env),
        _over_stdio(world, [HEALTHD, "memory", "proxy", "--", *reference.direct], env),
        _over_mcp_proxy(world, reference.direct, env),
    ]
    for ask in ways:
        ask({"id": 0, "method": "initialize", "params": _HELLO})
        ask({"method": "notifications/initialized"})
    note = {"name": "create_entities", "arguments": entity("deploy", "Deploys go through staging.")}
    ways[1]({"id": 1, "method": "tools/call", "params": note})
    times = [[] for _ in ways]
    for number in range(2, calls + 2):
        for ask, own in zip(ways, times, strict=True):
            began = time.perf_counter()
            reply = ask({"id": number, "method": "tools/call", "params": _SEARCH})
            own.append((time.perf_counter() - began) * 1000)
            assert b"staging" in reply, reply
    direct, ours, theirs = map(statistics.median, times)
    return Figure("Latency added to a read", ours - direct, "ms", theirs - direct, "mcp-proxy", at_most=0.5)


def _over_stdio(world, command, env):
    process = world.start(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def ask(message):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        process.stdin.flush()
        return process.stdout.readline() if "id" in message else b""

    return ask


def _over_mcp_proxy(world, command, env):
    port = free_port()
    program = needs.pip_install("mcp-proxy==0.13.0") / "mcp-proxy"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    world.start(
        [program, "--port", port, "--log-level", "ERROR", "--pass-environment", "--", *command], env=env, **quiet
    )
    wait_for(lambda: is_listening(port), "mcp-proxy", 60)
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

    def ask(message):
        connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0", **message}).encode(), headers)
        response = connection.getresponse()
        if session := response.getheader("mcp-session-id"):
            headers["Mcp-Session-Id"] = session
        return response.read()

    return ask


def _replay(world, count):
    server = OpenMemory()
    name_server(world, {"url": server.url("http")})
    folder = ServerState(Path(world.state), Target(url=server.url("http")).key)
    folder.create()
    texts = [f"note {number}" for number in range(count)]
    folder.queue.put_all({text: {"text": text, "workspace": str(world.project)} for text in texts})
    began = time.perf_counter()
    world.run("memory", "sync")
    seconds = time.perf_counter() - began
    server.stop()
    assert server.texts() == texts
    return seconds * 1000 / count
