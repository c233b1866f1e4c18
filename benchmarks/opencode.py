"""Does healthd tell the truth about the real OpenCode, and does its plugin behave there?

OpenCode runs against a stub model. It is judged by what it sends to the model, and by whether it exits with 0.
"""

import json
import shlex
import shutil

from benchmarks.base.figure import Figure
from healthd.agents.opencode import AGENT
from tests.support import needs
from tests.support.agent_samples import age, finding
from tests.support.compiled_agents import PACKAGES, run_command, run_turn
from tests.support.real_agents import Use
from tests.support.world import HEALTHD, codes, snapshot, write

_CONFIGS = {
    "comments and commas": '\ufeff// Mine\n{"instructions": ["a",],}',
    "a variable outside a string": '{"autoupdate": {env:UPDATES}}',
    "single quotes": "{'username': 'a'}",
    "a server in the usual shape": '{"mcp": {"a": {"command": "true", "args": []}}}',
    "a command that is no list": '{"mcp": {"a": {"type": "local", "command": "true"}}}',
    "a server with no URL": '{"mcp": {"a": {"type": "remote"}}}',
    "a server that is only switched off": '{"mcp": {"a": {"enabled": false}}}',
    "nested servers": '{"mcp": {"servers": {"a": {"type": "local", "command": ["true"]}}}}',
    "instructions that are no list": '{"instructions": "a"}',
    "a model that is no text": '{"model": 1}',
}


def measure(world, quick):
    world.commit()
    for part in (_use, _plugin) if quick else (_use, _configs, _database, _plugin):
        seen = dict(part(world))
        missed = "; ".join(name for name, holds in seen.items() if not holds) or "none"
        name = f"{PACKAGES['opencode']}: {part.__name__[1:]} (misses: {missed})"
        yield Figure(name, sum(map(bool, seen.values())), f"of {len(seen)}", at_least=len(seen))


def _shell(command):
    return Use("bash", {"command": command, "description": "Run it."})


def _alarms(world):
    return codes(world.json("diagnose"))


def _starts(world):
    return run_command(world, "opencode", ["debug", "config"], variables={"UPDATES": "false"}).status == 0


def _use(world):
    yield "a fresh install gives no alarm", _starts(world) and not _alarms(world)
    run = run_turn(world, "opencode", [_shell("echo a")], arguments=["--title", "ALPHA"])
    yield "nor does real use", run.status == 0 and not _alarms(world)
    listed = [folder for one in AGENT.project_lists(world.home) for folder in one.read(one.path)]
    yield "its project is listed", listed == [str(world.project)]


def _configs(world):
    path = write(world.project / "opencode.json", '{"username": "a"}')
    _alarms(world)
    for name, text in _CONFIGS.items():
        age(write(path, text))
        is_critical = bool(codes(world.json("diagnose"), "critical"))
        yield f"{name}: critical exactly if it does not start", is_critical != _starts(world)
    world.run("recover", "--yes")
    yield "it starts after the repair", _starts(world)


def _database(world):
    def listed():
        return "ALPHA" in run_command(world, "opencode", ["session", "list"]).out

    path = world.home / ".local/share/opencode/opencode.db"
    _alarms(world)
    for side in path.parent.glob("opencode.db-*"):
        side.unlink()
    write(path, bytes(path.stat().st_size))
    yield "a zeroed database is found, and hides the session", _alarms(world) == ["database.corrupt"] and not listed()
    world.run("recover", "--yes")
    yield "the session is back after the repair", listed() and not _alarms(world)
    (world.project / ".git").rename(world.base / "old.git")
    world.commit("Begun again")
    run_turn(world, "opencode")
    found = finding(world.json("diagnose"), "database.misfiled")
    yield "a new repository hides it, and healthd says so", not listed() and "has 1 session of" in found["message"]
    sessions = run_command(world, "opencode", shlex.split(found["advice"].split("`")[1])[1:]).out
    [first] = (line.split()[0] for line in sessions.splitlines() if "ALPHA" in line)
    run = run_turn(world, "opencode", arguments=["--session", first])
    yield "it resumes as healthd advises", "echo a" in json.dumps(run.requests)


def _plugin(world):
    folder = world.home / ".config/opencode"
    # As a start that can reach npm leaves it.
    library = needs.npm_install("@opencode-ai/plugin@1.19.3")
    (folder / "node_modules").symlink_to(library)
    for name in ("package.json", "package-lock.json"):
        shutil.copy(library.parent / name, folder)
    write(folder / "opencode.jsonc", '// Mine\n{\n  "permission": {"bash": "allow"},\n}\n')
    rules = write(folder / "AGENTS.md", "Use tabs.\n")
    write(world.project / ".claude/agents/a.md", "No front matter.\n")
    before = snapshot(folder)
    assert world.run("integrate", "opencode").status == 0

    def repair():
        write(rules, bytes(10))
        world.run("recover")

    script = [
        *[_shell("echo 'Error: FAILED'")] * 2,
        _shell("echo 'Error: FAILED again'"),
        repair,
        *(_shell(f"echo \"ModuleNotFoundError: No module named 'x'\"; exit {status}") for status in (1, 2, 1)),
        Use("healthd_diagnose", {}),
        _shell(f"{HEALTHD} --version"),
        _shell(f"{HEALTHD} trust --help"),
    ]
    # With npm switched on but out of reach, a start that waited for it would time out.
    variables = {"npm_config_offline": "false"}
    run = run_turn(world, "opencode", script, variables=variables)
    sent, results = json.dumps(run.requests[-1]), [one.text if one else "" for one in run.results]
    yield "the start is told once", sent.count("this workspace is degraded") == 1
    yield "a repair is told once", sent.count("healthd has changed files") == 1
    yield "the third failure alone is a loop", [n for n, text in enumerate(results) if "same-fix" in text] == [5]
    yield "the MCP server answers", "degraded" in results[6]
    yield "other commands run", "healthd" in results[7]
    yield "consent is asked for", "permission requested" in run.err and "Usage" not in results[8]
    world.run("integrate", "opencode", "--remove")
    yield "--remove gives the files back", snapshot(folder) == before
