"""The real Claude Code and Codex, run against a stub model that records what it is sent.

    run = run_agent(world, "claude", [Use("search_nodes", {"query": "x"})])
    run.results  # what the model was told by each tool

An agent gets an empty environment, the world's home, and a network namespace with only loopback. The packages are
large, so these runs are made by command and not in CI.
"""

import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support import needs
from tests.support.stub_model import StubModel, Use

__all__ = ["PACKAGES", "Run", "Use", "install", "run_agent"]

PACKAGES = {"claude": "@anthropic-ai/claude-code@2.1.358", "codex": "@openai/codex@0.177.3"}
_PORT = 8080
_URL = f"http://127.0.0.1:{_PORT}"
_UNSHARE = ["unshare", "--map-root-user", "--net"]
_PROVIDER = f'model_providers.stub={{ name = "stub", base_url = "{_URL}/v1", wire_api = "responses" }}'
_OPTIONS = {
    "claude": ["-p", "--output-format", "stream-json", "--verbose"],
    "codex": ["exec", "--json", "--skip-git-repo-check", "-c", _PROVIDER, "-c", 'model_provider="stub"', "-m", "stub"],
}
_VARIABLES = {
    "claude": {
        "ANTHROPIC_BASE_URL": _URL,
        "ANTHROPIC_API_KEY": "stub",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {},
}


@dataclass
class Run:
    status: int
    out: str
    err: str
    requests: list
    """The body of each request to the model, in order."""
    results: list
    """A `stub_model.Result` for each `Use`."""


def install(agent):
    """The path of the program."""
    return needs.npm_install(PACKAGES[agent]) / ".bin" / agent


def run_agent(world, agent, script=(), *, arguments=(), prompt="Go on.", seconds=180):
    """One turn in the world's project. The model plays `script`, then says "Done."

    `arguments` follow `claude -p` or `codex exec`: `["--resume", id]` or `["resume", id]` resumes a session.
    """
    program, node = install(agent), Path(needs.need_program("node"))
    needs.need_program("unshare")
    needs.need(subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0, "a network namespace")
    # The folder that holds Node may hold this machine's own agents too.
    programs = world.base / "agent-path"
    if not programs.exists():
        programs.mkdir()
        (programs / "node").symlink_to(node)
        for name in ("sh", "bash", "env", "git"):
            (programs / name).symlink_to(needs.need_program(name))
    environment = {"HOME": str(world.home), "PATH": str(programs), "TMPDIR": os.environ["TMPDIR"], **_VARIABLES[agent]}
    command = [program, *_OPTIONS[agent], *arguments, *(["-"] if agent == "codex" else [])]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        launcher = [sys.executable, "-I", Path(__file__).with_name("loopback_only.py"), theirs.fileno(), _PORT]
        process = world.start(
            [needs.need_program("unshare"), *_UNSHARE[1:], *launcher, *command],
            env=environment,
            cwd=world.project,
            pass_fds=[theirs.fileno()],
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        theirs.close()
        descriptors = socket.recv_fds(ours, 1, 1)[1]
    assert descriptors, process.communicate()[1]
    with StubModel(socket.socket(fileno=descriptors[0]), script) as model:
        out, err = process.communicate(prompt, seconds)
    return Run(process.returncode, out, err, model.requests, model.results)
