"""A small real MCP server, and the ways to name it to an agent."""

import json
import re
import sys
import time
from datetime import UTC, datetime

import psutil

from tests.support.world import write

CLOSED = {"error": "Connection failed (CONNECTION_CLOSED): Connection closed", "event": "dial_failed"}
_SERVER = """\
import json, os, signal, subprocess, sys, time
how = sys.argv[1:]
with open(__file__ + ".pids", "a") as file:
    print(os.getpid(), file=file)
    if "forks" in how:
        print(subprocess.Popen(["sleep", "300"], stdout=subprocess.DEVNULL, start_new_session=True).pid, file=file)
if "stubborn" in how:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "crashes" in how or os.path.exists(__file__ + ".broken"):
    sys.exit("connecting with " + os.environ.get("DB_PASSWORD", "nothing") + "\\nError: the database is gone")
if "hangs" in how:
    print("waiting for a lock", file=sys.stderr, flush=True)
    time.sleep(300)
while "meets" in how and len(open(__file__ + ".pids").readlines()) < 3:
    time.sleep(0.01)
for message in map(json.loads, sys.stdin):
    if "id" in message:
        if message["method"] == "tools/list" and "dies-late" in how:
            sys.exit("Error: no tools")
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        hello["serverInfo"] = {"name": "small", "version": "1"}
        result = {"initialize": hello, "tools/list": {"tools": []}}.get(message["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
if "stays" in how:
    time.sleep(300)
"""


def entry(world, *how, **more):
    script = world.base / "serve.py"
    if not script.exists():
        write(script, _SERVER)
    return {"command": sys.executable, "args": ["-S", str(script), *how], **more}


def started(world):
    """The id of each server that has run, and of what it started."""
    pids = world.base / "serve.py.pids"
    return list(map(int, pids.read_text().split())) if pids.exists() else []


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def name(path, **servers):
    """In the shape that the file's name asks for."""
    if path.suffix == ".toml":
        import tomlkit

        return write(path, tomlkit.dumps({"mcp_servers": servers}))
    return write(
        path, json.dumps({"mcp": {"servers": servers}} if "openclaw" in path.name else {"mcpServers": servers})
    )


def of_servers(report):
    return [one for one in report["findings"] if one["check"] == "servers"]


def deep(world, *arguments):
    return world.json("diagnose", "--deep", *arguments)


def found(report):
    return sorted(one["code"] for one in of_servers(report))


def now(ago=0):
    return datetime.fromtimestamp(time.time() + 0.001 - ago, UTC).isoformat(timespec="milliseconds")


def claude_log(world, server, *records, folder=None, ago=0):
    folder, at = folder or world.project, now(ago)
    project, server, file = (re.sub(r"[^A-Za-z0-9]", "-", str(one)) for one in (folder, server, at))
    lines = [json.dumps({**one, "timestamp": at, "cwd": str(folder)}) for one in ({"event": "dial_start"}, *records)]
    log = world.home / f".cache/claude-cli-nodejs/{project}/mcp-logs-{server}/{file}.jsonl"
    return write(log, "\n".join(lines) + "\n")
