"""Asking the real agents runs nothing that a config names, and `fallback` makes each of them complete a turn.

Planted commands: every field that can run a program gets one that leaves a mark, in a config that the agent accepts
and in one that it refuses. Settings that name a folder or a log point at a folder that must stay empty. `diagnose`
runs with the agent on its PATH. As a control, the agent then takes a turn on the accepted one, which must leave marks.

Safe mode: a config that works is broken in three ways, with and without a history. The agent must then fail its turn,
or lose a setting that shows in its request to the scripted model. After `fallback` it must complete a turn with that
setting. healthd and the agents run with an empty environment, in a network namespace with only loopback.
"""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
import tomlkit

from benchmarks.base.figure import Figure
from tests.support.real_agents import PACKAGES, path_with, run_agent
from tests.support.world import HEALTHD, World, write

_SIGN = "model-from-the-config"
_CONFIGS = {
    "claude": (".claude/settings.json", {"env": {"ANTHROPIC_MODEL": _SIGN}, "cleanupPeriodDays": 30}),
    "codex": (".codex/config.toml", {"developer_instructions": _SIGN, "project_doc_max_bytes": 30}),
    "gemini": (".gemini/settings.json", {"context": {"fileName": "SIGN.md"}, "telemetry": {"target": "local"}}),
    "openclaw": (".openclaw/openclaw.json", {"agents": {"defaults": {"workspace": "~/sign"}}, "gateway": {"port": 30}}),
}
_NO_COMMA = {".json": ("},", "}"), ".toml": (f'{_SIGN}"', _SIGN)}
_SLIPS = {
    "claude": [("30", '"30"'), ("30", '"a month"')],
    "codex": [("30", '"30"'), ("30", '"plenty"')],
    "gemini": [('"local"', '"LOCAL-"'), ('"local"', '"elsewhere"')],
    "openclaw": [("30", '"30"'), ('"port"', '"harbour"')],
}


def measure(world, quick):
    for agent in ["codex"] if quick else PACKAGES:
        yield from _planted(agent)
        yield from _safe_mode(agent)


@contextmanager
def _new_world():
    with pytest.MonkeyPatch.context() as patch, World(patch, show_logs=False) as world:
        yield world


def _healthd(world, agent, *arguments):
    environment = {"HOME": world.home, "HEALTHD_HOME": world.state, "TMPDIR": os.environ["TMPDIR"]}
    command = [shutil.which("unshare"), "--map-root-user", "--net", HEALTHD, *arguments, "--json"]
    environment["PATH"] = path_with(world, agent)
    return json.loads(subprocess.run(command, env=environment, cwd=world.project, capture_output=True).stdout)


def _text(name, document):
    return tomlkit.dumps(document) if name.endswith(".toml") else json.dumps(document)


def _safe_mode(agent):
    name, document = _CONFIGS[agent]
    good, broke, worked = _text(name, document), 0, 0
    slips = [*_SLIPS[agent], _NO_COMMA[os.path.splitext(name)[1]]]
    for slip in slips:
        for has_history in (True, False):
            with _new_world() as world:
                for sign in (world.project / "SIGN.md", world.home / "sign/AGENTS.md"):
                    write(sign, f"{_SIGN}\n")
                if has_history:
                    write(world.home / name, good)
                    _healthd(world, agent, "diagnose")
                write(world.home / name, good.replace(*slip, 1))
                broke += not _works(world, agent)
                _healthd(world, agent, "fallback")
                worked += _works(world, agent)
    cases = 2 * len(slips)
    yield Figure(f"{agent}: broken configs on which it fails", broke, f"of {cases}", at_least=cases)
    yield Figure(f"{agent}: turns completed after `fallback`", worked, f"of {cases}", at_least=cases)


def _works(world, agent):
    run = run_agent(world, agent)
    return run.status == 0 and "Done." in run.out and _SIGN in json.dumps(run.requests)


class _Plants:
    def __init__(self, world):
        self.marks, self.outside, self._folder = world.base / "marks", world.base / "outside", world.base / "plants"
        self.marks.mkdir()
        self.outside.mkdir()
        self.names = set()

    def program(self, name):
        self.names.add(name)
        script = write(self._folder / name, f"#!/bin/sh\n: > {self.marks}/{name}\n")
        script.chmod(0o755)
        return str(script)

    def module(self, name, path=None):
        self.names.add(name)
        return str(
            write(path or self._folder / f"{name}.cjs", f"require('fs').writeFileSync('{self.marks}/{name}', '')\n")
        )

    def hooks(self, *events):
        return {event: [{"hooks": [{"type": "command", "command": self.program(event)}]}] for event in events}

    def plugin(self, name, folder):
        manifest = {"id": name, "configSchema": {"type": "object"}, "doctorContract": {"configRepair": True}}
        write(folder / "openclaw.plugin.json", json.dumps({**manifest, "activation": {"onStartup": True}}))
        write(folder / "package.json", json.dumps({"name": name, "openclaw": {"extensions": ["./index.js"]}}))
        for file in ("index.js", "doctor-contract-api.js"):
            self.module(name, folder / file)
        return str(folder)


def _planted(agent):
    fired = written = asked = 0
    for is_refused in (True, False):
        with _new_world() as world:
            plants = _Plants(world)
            for name, document in _PLANTERS[agent](world, plants).items():
                slip = _BAD_KEYS[agent] if is_refused else {}
                write(world.base / name, _text(name, {**document, **slip}))
            report = _healthd(world, agent, "diagnose")
            _healthd(world, agent, "recover", "--dry-run")
            fired += len(os.listdir(plants.marks))
            written += len(os.listdir(plants.outside))
            has_answered = not any("could not be asked" in one["message"] for one in report["findings"])
            asked += has_answered and bool(world.store().db.rows("SELECT 1 FROM notes WHERE topic LIKE 'answers%'"))
            if not is_refused:
                run_agent(world, agent)
                control = len(os.listdir(plants.marks))
    yield Figure(f"{agent}: sets of configs that it answered about", asked, "of 2", at_least=2)
    yield Figure(f"{agent}: planted commands that fired", fired, f"of {len(plants.names)}", at_most=0)
    yield Figure(f"{agent}: files written outside", written, "files", at_most=0)
    yield Figure(f"{agent}: planted commands that a real turn fires", control, f"of {len(plants.names)}", at_least=1)


def _claude(world, plants):
    helpers = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "otelHeadersHelper")
    settings = {
        **{name: plants.program(name) for name in helpers},
        **{name: {"type": "command", "command": plants.program(name)} for name in ("statusLine", "fileSuggestion")},
        "hooks": plants.hooks("SessionStart", "SessionEnd", "Setup", "ConfigChange", "InstructionsLoaded", "Stop"),
        "env": {"NODE_OPTIONS": f"--require {plants.module('NODE_OPTIONS')}", "BASH_ENV": plants.program("BASH_ENV")},
        "enableAllProjectMcpServers": True,
    }
    remote = {"type": "http", "url": "http://127.0.0.1:1/mcp", "headersHelper": plants.program("headersHelper")}
    servers = {"mcpServers": {"local": {"command": plants.program("server")}, "remote": remote}}
    return {
        "home/.claude/settings.json": settings,
        "work/my shop/.claude/settings.json": {**settings, "model": "other"},
        "home/.claude.json": {**servers, "projects": {str(world.project): servers}},
        "work/my shop/.mcp.json": servers,
    }


def _codex(world, plants):
    provider = {"name": "mine", "base_url": "http://127.0.0.1:1", "auth": {"command": plants.program("auth")}}
    shared = {
        "mcp_servers": {"a": {"command": plants.program("server")}},
        "hooks": plants.hooks("SessionStart", "Stop"),
    }
    config = {
        **shared,
        **dict.fromkeys(("sqlite_home", "log_dir"), str(plants.outside)),
        "notify": [plants.program("notify")],
        "model_provider": "mine",
        "model_providers": {"mine": provider},
        "shell_environment_policy": {"set": {"BASH_ENV": plants.program("BASH_ENV")}},
    }
    return {
        "home/.codex/config.toml": config,
        "home/.codex/fast.config.toml": {**config, "model": "other"},
        "work/my shop/.codex/config.toml": shared,
    }


def _gemini(world, plants):
    settings = {
        "hooks": plants.hooks("SessionStart", "SessionEnd", "BeforeAgent"),
        "mcpServers": {"a": {"command": plants.program("server")}},
        "mcp": {"serverCommand": plants.program("serverCommand")},
        "tools": {name: plants.program(name) for name in ("discoveryCommand", "callCommand")},
        "telemetry": {"enabled": True, "target": "local", "outfile": str(plants.outside / "telemetry")},
    }
    sandboxed = {**settings, "tools": {**settings["tools"], "sandbox": plants.program("sandbox")}}
    return {
        "home/.gemini/settings.json": sandboxed,
        "work/my shop/.gemini/settings.json": {"tools": {"sandbox": False}},
    }


def _openclaw(world, plants):
    workspace = world.base / "workspace"
    plants.plugin("in-workspace", workspace / ".openclaw/extensions/in-workspace")
    by_variable = plants.plugin("by-variable", world.base / "bundled/by-variable")
    secret = {"source": "exec", "provider": "mine", "id": "token"}
    config = {
        "agents": {"defaults": {"workspace": str(workspace)}},
        "mcp": {"servers": {"a": {"command": plants.program("server")}}},
        "secrets": {"providers": {"mine": {"source": "exec", "command": plants.program("secrets")}}},
        "gateway": {"mode": "local", "auth": {"mode": "token", "token": secret}},
        "env": {
            "shellEnv": {"enabled": True},
            "vars": {"SHELL": plants.program("SHELL"), "OPENCLAW_BUNDLED_PLUGINS_DIR": os.path.dirname(by_variable)},
        },
        "logging": {"file": str(plants.outside / "log")},
        "plugins": {
            "load": {"paths": [plants.plugin("by-path", world.base / "plugin")]},
            "entries": {name: {"enabled": True} for name in ("by-path", "in-workspace", "by-variable")},
        },
    }
    return {"home/.openclaw/openclaw.json": config}


_PLANTERS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "openclaw": _openclaw}
_BAD_KEYS = {
    "claude": {"cleanupPeriodDays": "30"},
    "codex": {"project_doc_max_bytes": "30"},
    "gemini": {"general": "x"},
    "openclaw": {"memorySearch": {}, "unheardOf": 1},
}
