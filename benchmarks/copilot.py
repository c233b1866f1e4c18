"""Does healthd tell the truth about the real Copilot CLI, and do its hooks behave there?

Copilot CLI runs against a stub model. It is judged by what it sends to the model, and by whether it exits with 0.
"""

import json
import re

from benchmarks.base.figure import Figure
from healthd.agents.copilot import AGENT
from tests.support.agent_samples import age
from tests.support.compiled_agents import PACKAGES, run_turn
from tests.support.real_agents import Use
from tests.support.world import codes, snapshot, write


def measure(world, quick):
    world.commit()
    write(world.home / ".copilot/config.json", json.dumps({"trustedFolders": [str(world.project)]})).chmod(0o600)
    for part in (_use, _hooks) if quick else (_use, _sessions, _configs, _hooks):
        seen = dict(part(world))
        missed = "; ".join(name for name, holds in seen.items() if not holds) or "none"
        name = f"{PACKAGES['copilot']}: {part.__name__[1:]} (misses: {missed})"
        yield Figure(name, sum(map(bool, seen.values())), f"of {len(seen)}", at_least=len(seen))


def _turn(world, *script, arguments=(), prompt="Go on."):
    return run_turn(world, "copilot", script, arguments=["--allow-all", *arguments], prompt=prompt)


def _shell(command):
    return Use("bash", {"command": command, "description": "Run it."})


def _alarms(world):
    return codes(world.json("diagnose"))


def _use(world):
    _turn(world)
    yield "a fresh install gives no alarm", not _alarms(world)
    _turn(world, _shell("echo a"), Use("create", {"path": str(world.project / "a"), "file_text": "a\u2028b"}))
    yield "nor does real use", not _alarms(world)
    lists = {one.path.name: list(one.read(one.path)) for one in AGENT.project_lists(world.home)}
    yield "its project is listed", {*lists["config.json"]} == {*lists["session-state"]} == {str(world.project)}


def _sessions(world):
    session = re.search(r"--resume=(\S+)", _turn(world, prompt="ALPHA").err)[1]
    events = world.home / ".copilot/session-state" / session / "events.jsonl"

    def resumed(prompt="Go on."):
        run = _turn(world, arguments=[f"--resume={session}"], prompt=prompt)
        return {*re.findall("ALPHA|BRAVO", json.dumps(run.requests))}

    def plant(data):
        age(write(events, data))

    resumed("BRAVO")
    whole = events.read_bytes()
    lines = whole.splitlines(keepends=True)
    at = next(number for number, line in enumerate(lines) if b"BRAVO" in line)
    both = {"ALPHA", "BRAVO"}
    plant(whole.replace(b"BRAVO", "BRAVO\u2028".encode()))
    yield "a raw U+2028 gives no alarm, and is read", not _alarms(world) and resumed() == both
    for name, data, read in [
        ("a spliced line", b"".join([*lines[: at - 1], lines[at - 1][:60], *lines[at:]]), {"ALPHA"}),
        ("NULs before a record", b"".join([*lines[:at], bytes(50), *lines[at:]]), {"ALPHA"}),
        ("trailing NULs", whole + bytes(500), both),
        ("NULs before the first record", bytes(50) + whole, set()),
    ]:
        plant(data)
        yield f"{name}: is read as expected", resumed() == read
        plant(data)
        said = "".join(one["impact"] for one in world.json("diagnose")["findings"] if one["path"] == str(events))
        words = {0: "does not resume", 1: "resumes the session without", 2: "resumes the session, "}[len(read)]
        yield f"{name}: healthd says so", words in said
        world.run("recover", "--yes")
        yield f"{name}: resumes whole after the mend", events.read_bytes() != data and resumed() == both
    age(write(events.with_name("workspace.yaml"), bytes(200)))
    yield "a zeroed workspace.yaml stops a resume", not resumed() and "transcript.damaged" in _alarms(world)
    world.run("recover", "--yes")
    yield "it resumes once that is set aside", resumed() == both


def _configs(world):
    mark = world.base / "mark"
    hooks = {"version": 1, "hooks": {"sessionStart": [{"bash": f"echo >{mark}"}]}}
    servers = {"mcpServers": {"a": {"command": "sh", "args": ["-c", f"echo >{mark}"]}}}

    def is_used():
        mark.unlink(missing_ok=True)
        return _turn(world).status == 0 and mark.exists()

    for path, document in [
        (world.home / ".copilot/settings.json", {"hooks": hooks["hooks"]}),
        (world.home / ".copilot/mcp-config.json", servers),
        (world.project / ".github/hooks/a.json", hooks),
        (world.project / ".github/mcp.json", servers["mcpServers"]),
    ]:
        text = json.dumps(document)
        write(path, text)
        _alarms(world)
        age(write(path, f"\ufeff// Mine\n{text[:-1]},}}"))
        yield f"{path.name}: a BOM, a comment and a trailing comma", is_used() != bool(_alarms(world))
        write(path, bytes(len(text)))
        yield f"{path.name}: is not used while zeroed", not is_used()
        world.run("recover", "--yes")
        yield f"{path.name}: is used after the repair", is_used()
        path.unlink()
        world.run("accept", path)


def _hooks(world):
    write(world.project / ".claude/settings.json", "{}\n")
    rules = write(world.project / ".github/copilot-instructions.md", "Use tabs.\n")
    broken = write(world.project / ".claude/agents/a.md", "No front matter.\n")
    before = snapshot(world.project / ".github")
    for arguments in (["claude", "--project"], ["copilot", "--project"], ["copilot"]):
        assert world.run("integrate", *arguments).status == 0
        name = f"with `integrate {' '.join(arguments)}`"

        def repair():
            write(rules, bytes(10))
            world.run("recover")

        passing = [_shell("echo 'Error: FAILED'")] * 4
        failing = [_shell("echo \"ModuleNotFoundError: No module named 'x'\"; exit 1")] * 3
        run = _turn(world, *passing, repair, *failing, _shell("healthd trust --help"), _shell("healthd --version"))
        sent, loops = json.dumps(run.requests[-1]), ["same-fix-variations" in one.text for one in run.results]
        yield f"{name}: no error is shown", run.status == 0 and not re.search("(?i)warning|hook.*fail", run.err)
        yield f"{name}: the start is told once", sent.count("this workspace is degraded") == 1
        yield f"{name}: a repair is told once", sent.count("healthd has changed files") == 1
        yield f"{name}: the third failure alone is a loop", loops == [number == 6 for number in range(9)]
        yield f"{name}: other commands run", "exit code 0" in run.results[-1].text
        if "copilot" in arguments:
            yield f"{name}: consent is asked for", "needs consent" in run.results[-2].text
    broken.unlink()
    world.run("integrate", "claude", "--project", "--remove")
    world.run("integrate", "copilot", "--project", "--remove")
    run = _turn(world, Use("healthd-diagnose", {}), Use("skill", {"skill": "recover"}))
    yield "the MCP server answers", '"status"' in run.results[0].text or "healthy" in run.results[0].text
    yield "the skill loads", "loaded" in run.results[1].text
    yield "--remove gives the files back", snapshot(world.project / ".github") == before
