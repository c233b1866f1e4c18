"""Real memory servers, and clients for them."""

import contextlib
import json
import multiprocessing
import os
import queue
import socket
import subprocess
import sys
import tempfile
import threading

from healthd import cli
from healthd.memory.proxy import upstream
from tests.support import needs
from tests.support.forking import Forked
from tests.support.world import write

REFERENCE, VERSION = "@modelcontextprotocol/server-memory", "2026.8.31"


def entity(name, *observations):
    return {"entities": [{"name": name, "entityType": "note", "observations": list(observations)}]}


def name_server(world, entry, name="memory", file=".mcp.json"):
    if "url" in entry and file == ".mcp.json":
        # Claude Code skips a remote server that has no type.
        entry = {"type": "sse" if "/sse" in entry["url"] else "http", **entry}
    return write(world.project / file, json.dumps({"mcpServers": {name: entry}}))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def told(result):
    """All that Claude Code and Codex pass on to the model."""
    is_structured = "structuredContent" in result and not result.get("isError")
    return json.dumps(result["structuredContent"], ensure_ascii=False) if is_structured else result["text"]


def memory_findings(world, *arguments):
    return {one["code"]: one for one in world.json("diagnose", *arguments)["findings"] if one["check"] == "memory"}


def memory_codes(world, *arguments):
    return sorted(one["code"] for one in world.json("diagnose", *arguments)["findings"] if one["check"] == "memory")


def found(world, query):
    return [one["text"] for one in world.json("memory", "search", query)["results"]]


def queue_of(world):
    return [(one["state"], one["reason"]) for one in world.json("memory", "queue", "list")["entries"]]


def states(world):
    return [state for state, _ in queue_of(world)]


@contextlib.contextmanager
def outage(world, agent):
    """Safe mode. Afterwards the agent has gone, and the queue has had its turn."""
    world.run("fallback")
    yield
    agent.close()
    world.run("fallback", "--off")
    world.run("memory", "sync")


def memory_service(world):
    """The command and the variables of the real mcp-memory-service."""
    # Debian's Python can load the SQLite extension that this server needs.
    python = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else sys.executable
    programs = needs.pip_install("mcp-memory-service==12.4.0", python=python)
    return [str(programs / "memory"), "server"], {
        "MCP_MEMORY_SQLITE_PATH": str(world.base / "memories.db"),
        "MCP_MEMORY_ALLOW_HASH_EMBEDDINGS": "1",
        "MCP_MEMORY_USE_ONNX": "0",
        "MCP_SEMANTIC_DEDUP_ENABLED": "false",
        "HF_HUB_OFFLINE": "1",
    }


class Reference:
    """The reference server, behind a script that counts its starts and fails while `down` exists."""

    def __init__(self, world):
        script = needs.npm_install(f"{REFERENCE}@{VERSION}") / REFERENCE / "dist/index.js"
        folder = world.base / "server"
        self.file, self.down, self._starts = world.base / "graph.jsonl", folder / "down", write(folder / "starts", "")
        self.direct = [needs.need_program("node"), str(script)]
        lines = [f"echo $$ >> {self._starts}", f"[ -e {self.down} ] && exit 1", f"exec {' '.join(self.direct)}"]
        self.command = ["sh", str(write(folder / "run.sh", "\n".join(lines)))]
        self.env = {"MEMORY_FILE_PATH": str(self.file)}
        self.entry = {"command": "sh", "args": self.command[1:], "env": self.env}

    @property
    def starts(self):
        return [int(pid) for pid in self._starts.read_text().split()]

    def records(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()] if self.file.exists() else []

    def names(self):
        return [record["name"] for record in self.records() if "name" in record]

    def texts(self):
        return [text for record in self.records() for text in record.get("observations", ())]

    def crash(self, number=9):
        self.down.touch()
        os.kill(self.starts[-1], number)


def _forked_proxy(world, arguments, env):
    """A real process with pipes for its standard input and output, without the cost of starting Python."""
    (its_input, requests), (replies, its_output) = multiprocessing.Pipe(False), multiprocessing.Pipe(False)
    with its_input, requests, replies, its_output:
        log = world.base / "daemon-proxies.log"
        process = world.adopt(Forked(_run_proxy, arguments, env, its_input, its_output, log=log))
        process.stdin = os.fdopen(os.dup(requests.fileno()), "wb")
        process.stdout = os.fdopen(os.dup(replies.fileno()), "rb")
    return process


def _run_proxy(arguments, env, *pipes):
    os.environ.update(env)
    # The process that it was forked from remembers another test's folder.
    tempfile.tempdir = None
    # Otherwise a test waits seconds for the proxy to notice that its server is back.
    upstream.LONGEST_PAUSE = upstream.LONGEST_PAUSE_FOR_A_URL = 0.25
    for descriptor, pipe in enumerate(pipes):
        with pipe:
            os.dup2(pipe.fileno(), descriptor)
    sys.exit(cli.run(["memory", "proxy", *arguments]))


def proxy(world, reference, **options):
    """An agent behind a proxy to the reference server."""
    return Raw(world, "--", *reference.command, env=reference.env, **options)


class Raw:
    """An agent that speaks JSON-RPC itself, and so can pipeline. It runs `command`, or a proxy with `arguments`."""

    def __init__(self, world, *arguments, env=None, command=None, version="2025-06-18"):
        if command:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self.process = world.start(command, env={**os.environ, **(env or {})}, **pipes)
        else:
            self.process = _forked_proxy(world, list(map(str, arguments)), env or {})
        self.notices, self._replies, self._inbox, self._id = [], {}, queue.SimpleQueue(), 0
        threading.Thread(target=self._listen, daemon=True).start()
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.hello = self.ask("initialize", hello)["result"]
        self.tell("notifications/initialized")
        self.tools = self.ask("tools/list")["result"]["tools"]

    def _listen(self):
        for line in self.process.stdout:
            self._inbox.put(line)
        self._inbox.put(None)

    def tell(self, method, params=None, **more):
        self.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}, **more}).encode() + b"\n"
        )
        self.process.stdin.flush()

    def send(self, method, params=None):
        self._id += 1
        self.tell(method, params, id=self._id)
        return self._id

    def reply(self, id):
        while id not in self._replies:
            line = self._inbox.get(timeout=60)
            assert line, "The process ended without answering."
            message = json.loads(line)
            if "method" in message:
                self.notices.append(message["method"])
            else:
                self._replies[message["id"]] = message
        return self._replies.pop(id)

    def ask(self, method, params=None):
        return self.reply(self.send(method, params))

    def call(self, tool, arguments=None):
        result = self.ask("tools/call", {"name": tool, "arguments": arguments or {}})["result"]
        return {**result, "text": "\n".join(part["text"] for part in result["content"])}

    def close(self):
        self.process.stdin.close()
        assert self.process.wait(40) == 0
