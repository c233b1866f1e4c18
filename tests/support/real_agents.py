"""The real Claude Code, Codex, Gemini CLI and OpenClaw, run against a stub model that records what it is sent.

    run = run_agent(world, "claude", [Use("search_nodes", {"query": "x"})])
    run.results  # what the model was told by each tool

An agent gets an empty environment, the world's home, and a network namespace with only loopback. The packages are
large, so these runs are made by command and not in CI.
"""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import needs
from tests.support.stub_model import StubModel, Use

__all__ = [
    "PACKAGES",
    "URL",
    "Run",
    "Use",
    "install",
    "isolated",
    "path_with",
    "plain_tools",
    "run_agent",
    "without_network",
]

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "gemini": "@google/gemini-cli@0.72.0",
    "openclaw": "openclaw@2026.9.6",
}
_NODE = "node@24.16.0"
_PORT = 8080
URL = f"http://127.0.0.1:{_PORT}"
_PROVIDER = f'model_providers.stub={{ name = "stub", base_url = "{URL}/v1", wire_api = "responses" }}'
_OPTIONS = {
    "claude": ["-p", "--output-format", "stream-json", "--verbose"],
    "codex": ["exec", "--json", "--skip-git-repo-check", "-c", _PROVIDER, "-c", 'model_provider="stub"', "-m", "stub"],
    "gemini": ["--output-format", "stream-json", "-m", "stub"],
    "openclaw": ["agent", "--local", "--json", "--session-id", "stub", "--model", "openai/gpt-5.4"],
}
_PROMPT_OPTIONS = {"gemini": "-p", "openclaw": "--message"}
_VARIABLES = {
    "claude": {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "stub",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {},
    "gemini": {
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_API_KEY": "stub",
        # Settings that choose no way to sign in get Vertex AI, since Gemini CLI refuses to infer one from the above.
        "GOOGLE_GENAI_USE_VERTEXAI": "true",
        "GOOGLE_VERTEX_BASE_URL": URL,
        "GOOGLE_API_KEY": "stub",
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    },
    "openclaw": {"OPENAI_BASE_URL": f"{URL}/v1", "OPENAI_API_KEY": "stub", "OPENCLAW_NO_RESPAWN": "1"},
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


def path_with(world, *agents):
    """A folder for PATH that holds these agents and Node 24, and nothing else.

    The folder that holds this machine's Node may hold its own agents too.
    """
    node = needs.npm_install(_NODE) / "node/bin/node"
    return _links(world.base / "-".join(("path", *agents)), [node, *map(install, agents)])


def plain_tools(world):
    """A folder for PATH with the few programs of this machine that an agent or healthd calls."""
    return _links(world.base / "tools", map(needs.need_program, ("sh", "bash", "env", "git", "grep", "unshare")))


def without_network():
    """The start of a command that runs in a network namespace of its own."""
    command = [needs.need_program("unshare"), "--map-root-user", "--net"]
    needs.need(subprocess.run([*command, "true"], capture_output=True).returncode == 0, "a network namespace")
    return command


def _links(folder, programs):
    if not folder.exists():
        folder.mkdir()
        for program in programs:
            (folder / Path(program).name).symlink_to(program)
    return folder


def run_agent(world, agent, script=(), *, arguments=(), prompt="Go on.", seconds=180, variables=None):
    """One turn in the world's project. The model plays `script`, then says "Done."

    `arguments` follow `claude -p`, `codex exec`, `gemini` or `openclaw agent --local`: `["--resume", id]` or
    `["resume", id]` resumes a session. A variable that is None in `variables` is left out.
    """
    last = [_PROMPT_OPTIONS[agent], prompt] if agent in _PROMPT_OPTIONS else ["-"] if agent == "codex" else []
    with isolated(world, agent, [*_OPTIONS[agent], *arguments, *last], script, variables) as (process, model):
        out, err = process.communicate("" if agent in _PROMPT_OPTIONS else prompt, seconds)
    return Run(process.returncode, out, err, model.requests, model.results)


@contextmanager
def isolated(world, agent, arguments, script=(), variables=None):
    """The process of any command of the agent's, with pipes, and the model that it can reach.

    For an agent that is not in `PACKAGES`, give the path of its program.
    """
    program = install(agent) if agent in PACKAGES else agent
    path = f"{path_with(world)}:{plain_tools(world)}"
    environment = {"HOME": str(world.home), "PATH": path, "TMPDIR": os.environ["TMPDIR"]}
    environment |= _VARIABLES.get(agent, {}) | (variables or {})
    ours, theirs = socket.socketpair()
    with ours, theirs:
        launcher = [sys.executable, "-I", Path(__file__).with_name("loopback_only.py"), theirs.fileno(), _PORT]
        process = world.start(
            [*without_network(), *launcher, program, *arguments],
            env={name: value for name, value in environment.items() if value is not None},
            cwd=world.project,
            pass_fds=[theirs.fileno()],
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        theirs.close()
        descriptors = socket.recv_fds(ours, 1, 1)[1]
    assert descriptors, process.communicate()[1]
    with StubModel(socket.socket(fileno=descriptors[0]), script) as model:
        yield process, model
