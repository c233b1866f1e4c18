"""What each real agent makes of an example that is laid out in the world: a label, and the evidence for it."""

import json
import re
import subprocess
import threading
from contextlib import suppress

import psutil

from tests.support.real_agents import isolated, run_agent

_SECONDS = 150
_TURN = "completed a turn"


class NoVerdictError(Exception):
    """The agent neither started nor refused."""


def _command(world, agent, *arguments, variables=None):
    with isolated(world, agent, arguments, variables=variables) as (process, _):
        out, err = process.communicate("", _SECONDS)
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def _events(run):
    return [json.loads(line) for line in run.out.split("\n") if line.startswith("{")]


def _after_turn(example, complaints, shown):
    if complaints:
        return "partly", complaints[0]
    if example.sign not in shown:
        return "partly", f"{_TURN}, without {example.sign}"
    return "accepted", f"{_TURN}, with {example.sign}" if example.sign else _TURN


def claude(world, example):
    """A turn, the settings that were in force in it, its log, and `claude doctor`."""
    path, log = example.path(world), world.base / "claude.log"
    log.unlink(missing_ok=True)
    written = json.loads(path.read_text())
    # The doctor names an unset variable too, which is a fact about the environment.
    listed = _command(world, "claude", "doctor").stdout.splitlines()
    complaints = [line[2:] for line in listed if line.startswith(f"- {path}") and "Missing environment" not in line]
    lines = [
        {"type": "control_request", "request_id": "1", "request": {"subtype": "get_settings"}},
        {"type": "user", "message": {"role": "user", "content": "Go on."}},
    ]
    arguments = ["--input-format", "stream-json", "--debug-file", log]
    run = run_agent(world, "claude", arguments=arguments, prompt="".join(json.dumps(one) + "\n" for one in lines))
    if run.status or not run.requests:
        return "refused", run.err or run.out[-300:]
    events = _events(run)
    start = next(one for one in events if one.get("subtype") == "init")
    for line in log.read_text().splitlines() if path.parent.name == "plugins" else ():
        if re.search(r"Failed to load (installed_plugins|marketplace)|Marketplace configuration", line):
            return "dropped", line.partition("] ")[2]
    if path.name.startswith("settings"):
        source = "local" if "local" in path.name else "user" if example.file.startswith("~") else "project"
        answer = next(one for one in events if one["type"] == "control_response")["response"]["response"]
        in_force = {one["source"]: one["settings"] for one in answer["sources"]}.get(f"{source}Settings")
        if in_force is None and (written or complaints):
            return "dropped", complaints[0] if complaints else "it is not among the settings in force"
        complaints += [f"{key} is not in force" for key in written if written[key] and key not in in_force]
    elif path.name == ".mcp.json" and complaints and not start["mcp_servers"]:
        return "dropped", complaints[0]
    shown = [f"server {one['name']}" for one in start["mcp_servers"]]
    shown += [f"plugin {one['name']}" for one in start["plugins"]]
    shown += [f"{tool} denied" for tool in ("WebFetch", "WebSearch") if tool not in start["tools"]]
    return _after_turn(example, complaints, json.dumps([shown, f"mode {start['permissionMode']}", run.requests]))


def codex(world, example):
    """A turn, and the warnings in it. The turn's flags choose a provider, so the config is also loaded without them."""
    name = example.path(world).name
    if name == "config.toml" and (plain := _command(world, "codex", "features", "list")).returncode:
        return "refused", plain.stderr[plain.stderr.find("Error") :]
    arguments = ["--disable", "plugins", "--dangerously-bypass-hook-trust"]
    if name.endswith(".config.toml"):
        arguments += ["--profile", name.removesuffix(".config.toml")]
    run = run_agent(world, "codex", arguments=arguments, seconds=_SECONDS)
    if run.status or not run.requests:
        return "refused", run.err[max(0, run.err.find("Error")) :] + run.out[-300:]
    said = [one["item"]["message"] for one in _events(run) if one.get("item", {}).get("type") == "error"]
    # These come of the flags, or say that an old key still works.
    complaints = [one for one in said if not re.search("bypass-hook-trust|`stub`|` is deprecated", one)]
    if complaints and name == "hooks.json" and "failed to parse" in complaints[0]:
        return "dropped", complaints[0]
    return _after_turn(example, complaints, json.dumps(run.requests))


def gemini(world, example):
    """A turn, and the warnings in it."""
    has_own_trust = "~/.gemini/trustedFolders.json" in example.files
    variables = {"GEMINI_CLI_TRUST_WORKSPACE": None} if has_own_trust else {}
    run = run_agent(world, "gemini", variables=variables, seconds=_SECONDS)
    said = re.sub(r"(?m)^(Both GOOGLE_API_KEY|Warning: 256-color|Ripgrep is not).*\n", "", run.err)
    if run.status or not run.requests:
        return "refused", f"exit {run.status}: {said}{run.out[-300:]}"
    complaints = re.findall(r"(?s)(?:Error in: |Invalid hook|Discarding invalid).*", said)
    return _after_turn(example, complaints, json.dumps(run.requests))


def openclaw(world, example):
    """A start of the gateway, up to where it has loaded its config and secrets and opens its port."""
    variables = {"OPENCLAW_SKIP_CHANNELS": "1", "OPENAI_BASE_URL": None, "OPENAI_API_KEY": None}
    with isolated(world, "openclaw", ["gateway", "run"], variables=variables) as (process, _):
        errors = []
        reader = threading.Thread(target=lambda: errors.extend(process.stderr))
        limit = threading.Timer(_SECONDS, _end, [process])
        reader.start()
        limit.start()
        has_started = any("starting HTTP server" in line for line in process.stdout)
        limit.cancel()
        if has_started:
            _end(process)
        status = process.wait()
        reader.join()
    if has_started:
        return "accepted", "the gateway started"
    if status < 0:
        raise NoVerdictError("".join(errors))
    return "refused", f"exit {status}: " + re.sub(r"(?m)^\d[\d:TZ.+-]+ ", "", "".join(errors))


def openclaw_validates(world):
    """A fifth of the cost of a start. It calls invalid some old keys that the gateway migrates."""
    return _command(world, "openclaw", "config", "validate", "--json").returncode == 0


def _end(process):
    with suppress(psutil.NoSuchProcess):
        for one in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                one.kill()
