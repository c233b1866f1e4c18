"""Does healthd say of Cline's files what its real CLI shows, and do the repairs and the integration work there?

The CLI runs against a stub model. Neither the editors' extension nor Claude Desktop can be installed for this.
"""

import contextlib
import itertools
import json
import shlex
import shutil

import psutil

from benchmarks.base.figure import Figure
from healthd.agents.cline import AGENT
from tests.support import needs
from tests.support.real_agents import Run, Use, isolated
from tests.support.transcripts import backdate
from tests.support.world import codes, snapshot, wait_for, write

_PACKAGE = "cline@3.0.76"
# Without the first, each run would leave a hub behind.
_VARIABLES = {
    "CLINE_SESSION_BACKEND_MODE": "local",
    "CLINE_NO_AUTO_UPDATE": "1",
    "CLINE_DISABLE_CLINE_PASS_NOTICE": "1",
}
_URL = "http://127.0.0.1:8080/v1"
_SETTINGS = {"provider": "anthropic", "apiKey": "stub", "model": "claude-sonnet-4-5", "baseUrl": _URL}
_PROVIDER = {"settings": _SETTINGS, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
_ENTRIES = [
    {"command": "sh", "args": ["-c", "true"], "timeout": "soon", "autoApprove": []},
    {"type": "http", "url": _URL},
    {"transport": {"type": "streamableHttp", "url": _URL}},
    {"transport": {"command": "sh"}},
    {"command": "sh", "env": {"PORT": 80}},
    {"command": "sh", "args": "-c"},
    {"command": "sh", "disabled": "true"},
    {"url": "docs.example"},
    {"url": _URL, "transportType": "http"},
    {},
]


def measure(world, quick):
    providers = {"version": 1, "lastUsedProvider": "anthropic", "providers": {"anthropic": _PROVIDER}}
    write(world.home / ".cline/data/settings/providers.json", json.dumps(providers)).chmod(0o600)
    for name, holds in itertools.chain(_use(world), _integration(world), _resume(world), _servers(world, quick)):
        yield Figure(f"{_PACKAGE}: {name}", int(bool(holds)), "of 1", at_least=1)


def _use(world):
    _run(world, ["history", "--json"])
    yield "no alarm in a fresh home", _is_quiet(world)
    run = _turn(world, "Say ALPHA.", [Use("run_commands", {"commands": ["echo BRAVO"]})])
    yield "no alarm after use", run.status == 0 and _is_quiet(world)
    lists = [one for one in AGENT.project_lists(world.home) if one.path.exists()]
    yield "its project is listed", [folder for one in lists for folder in one.read(one.path)] == [str(world.project)]


def _integration(world):
    before, rule = _own_files(world), write(world.project / ".clinerules/style.md", "Test first.\n")
    world.run("integrate", "cline")
    world.run("diagnose")

    def repair():
        write(rule, b"\0" * 12)
        world.run("recover", "--yes")

    script = [Use("diagnose", {}), repair, Use("run_commands", {"commands": ["true"]})]
    run = _turn(world, "/diagnose now", script, {"HEALTHD_HOME": str(world.state)})
    yield "/diagnose is a command", "healthd" in json.dumps(run.requests[0]["messages"])
    yield "the MCP tool answers", "healthy" in run.results[0].text.lower()
    yield "the hook tells of a repair", "healthd has changed files" in json.dumps(run.requests[-1])
    world.run("integrate", "cline", "--remove")
    yield "--remove gives its files back", _own_files(world) == before


def _resume(world):
    path = min(world.home.glob(".cline/data/sessions/*/*.messages.json"))
    whole = path.read_bytes()
    cut = whole[: whole.index(b"Done.")]
    write(path, cut)
    yield "a cut session resumes without its messages", "ALPHA" not in _resumed(world, path.parent.name)
    backdate(write(path, cut))
    yield "healthd warns of that", codes(world.json("diagnose")) == ["transcript.damaged"]
    world.run("recover", "--yes")
    sent = _resumed(world, path.parent.name)
    yield "once mended, it resumes with them", "ALPHA" in sent and "BRAVO" in sent


def _servers(world, quick):
    path = world.home / ".cline/data/settings/cline_mcp_settings.json"
    for entry in _ENTRIES[: 2 if quick else None]:
        shutil.rmtree(world.state)
        backdate(write(path, json.dumps({"mcpServers": {"one": entry}})))
        is_refused = _run(world, ["config", "mcp", "--json"]).status != 0
        is_alike = is_refused == ("config.invalid" in codes(world.json("diagnose")))
        yield f"both {'refuse' if is_refused else 'accept'} {json.dumps(entry)}", is_alike


def _is_quiet(world):
    return not codes(world.json("diagnose"), "warning", "critical", "unknown")


def _own_files(world):
    files = snapshot(world.home / ".cline")
    return {name: data for name, data in files.items() if not name.startswith("data/") or "mcp_settings" in name}


def _program():
    return needs.npm_install(_PACKAGE) / ".bin/cline"


def _turn(world, prompt, script, variables=None):
    return _run(world, ["--act", "--timeout", "60", prompt], script, variables)


def _run(world, arguments, script=(), variables=None):
    with isolated(world, _program(), arguments, script, _VARIABLES | (variables or {})) as (process, model):
        out, err = process.communicate("", 90)
    return Run(process.returncode, out, err, model.requests, model.results)


def _resumed(world, session):
    """What the model is sent. Cline resumes only on a terminal, and then stays open."""
    screen = write(world.base / "screen", "")
    arguments = ["--quiet", "--flush", "--command", shlex.join([str(_program()), "--id", session]), screen]
    keys = itertools.cycle(["Say CHARLIE.", "\r"])
    with isolated(world, needs.need_program("script"), arguments, (), _VARIABLES) as (process, model):

        def typed():
            print(next(keys), end="", file=process.stdin, flush=True)
            return model.requests

        try:
            wait_for(lambda: b"claude-sonnet" in screen.read_bytes(), "its prompt", 40)
            return json.dumps(wait_for(typed, "a request", 40, every=1)[0]["messages"])
        finally:
            started = psutil.Process(process.pid).children(recursive=True)
            for one in (*started, process):
                with contextlib.suppress(psutil.NoSuchProcess):
                    one.kill()
            process.wait()
            # Until it has gone, its session is live.
            psutil.wait_procs(started, 10)
