"""Do the real Hermes and Qwen Code agree with what healthd says of them?

Each is used with a stub model, which must raise no alarm. It is integrated, and damaged. After each damage the agent
must fail as healthd says, and work again after `recover --yes`. What the model is sent shows what the agent has read.
"""

import json
import sys

from benchmarks.base.figure import Figure
from healthd.agents import all_agents
from tests.support.real_agents import Use
from tests.support.real_hermes_and_qwen import HERMES_MODEL, hermes, qwen
from tests.support.transcripts import backdate
from tests.support.world import codes, content, write

_CONSENT = "healthd accept nothing"


def measure(world, quick):
    for name, facts in (("Qwen Code", _of_qwen), ("Hermes", _of_hermes)):
        results = {}
        for fact, holds in facts(world):
            results[fact] = bool(holds)
            if not holds:
                print(f"Not true of {name}: {fact}.", file=sys.stderr)
            if quick:
                break
        yield Figure(f"{name}: facts that hold, of {len(results)}", sum(results.values()), "", at_least=len(results))


def _alarms(world):
    return codes(world.json("diagnose"))


def _sent(run):
    return json.dumps(run.requests)


def _of_qwen(world):
    qwen(world, "--yolo", "ALPHA", script=[Use("run_shell_command", {"command": "echo hi"})])
    yield "a first session raises no alarm", not _alarms(world)
    yield "it lists the project", str(world.project) in _listed(world, "qwen")
    qwen(world, "--continue", "BRAVO")
    qwen(world, "--continue", "CHARLIE")
    (chat,) = world.home.glob(".qwen/projects/*/chats/*.jsonl")
    lines = content(chat).splitlines(keepends=True)
    backdate(write(chat, b"".join(line[:60] + b"\n" if b'"text":"BRAVO"' in line else line for line in lines)))
    damaged = content(chat)
    yield "a cut record hides earlier turns", "ALPHA" not in _sent(qwen(world, "--continue", "Go on."))
    backdate(write(chat, damaged))
    yield "healthd says so", "without the turns before" in json.dumps(world.json("diagnose"))
    world.run("recover", "--yes")
    yield "the mend brings them back", "ALPHA" in _sent(qwen(world, "--continue", "Go on."))
    world.run("accept", chat)

    settings = write(world.home / ".qwen/settings.json", '{"model": {"name": "stub"},}')
    yield "broken settings stop it", qwen(world, "Go on.").status and "config.syntax" in _alarms(world)
    world.run("recover", "--yes")
    yield "it starts after the mend", qwen(world, "Go on.").requests

    own = write(world.project / ".qwen/settings.json", '{"context": {"fileName": "RULES.md"}}\n')
    write(world.project / "RULES.md", "DELTA\n")
    world.run("diagnose")
    write(own, content(own)[:20])
    yield "a reset is a wipe", "DELTA" not in _sent(qwen(world, "Go on.")) and _alarms(world) == ["config.wiped"]
    world.run("recover", "--yes")
    yield "the settings work again", "DELTA" in _sent(qwen(world, "Go on.")) and not _alarms(world)

    before = content(settings)
    world.run("integrate", "qwen")
    broken = write(world.project / ".qwen/agents/a.md", "No front matter.\n")
    script = [Use("run_shell_command", {"command": command}) for command in ("healthd --version", _CONSENT)]
    run = qwen(world, "--approval-mode=default", "--allowed-tools=run_shell_command", "-p", "/diagnose", script=script)
    yield "the hook briefs the model", "this workspace is degraded" in _sent(run)
    yield "the command reaches the model", "healthd diagnose" in _sent(run) and "/diagnose" not in run.err
    yield "the server is offered", "mcp__healthd__" in _sent(run)
    yield "consent is left to a person", [("declined" in one.text) for one in run.results] == [False, True]
    broken.unlink()
    world.run("integrate", "qwen", "--remove")
    yield "removal leaves no trace", content(settings) == before and not _alarms(world)


def _of_hermes(world):
    def chat(*options, script=()):
        return hermes(world, "chat", "-Q", *options, "-q", "Go on.", script=script)

    folder = world.home / ".hermes"
    config = write(folder / "config.yaml", HERMES_MODEL + "  context_length: 70000\n")
    chat(script=[Use("memory", {"action": "add", "target": "memory", "content": "ALPHA"})])
    hermes(world, "profile", "create", "work", "--clone")
    hermes(world, "cron", "create", "every 1h", "Say hi.")
    soul = write(folder / "SOUL.md", "BRAVO\n")
    yield "a session, a profile and a job raise no alarm", not _alarms(world)
    yield "it lists the project", str(world.project) in _listed(world, "hermes")

    write(config, content(config).replace(b"  default", b"\tdefault"))
    soul.unlink()
    run = chat()
    yield "a broken config is ignored", "default config" in run.err and "config.syntax" in _alarms(world)
    yield "its template is a wipe", "BRAVO" not in _sent(run) and "resource.wiped" in _alarms(world)
    world.run("recover", "--yes")
    yield "the repair drops the template", content(soul) == b"BRAVO\n"
    database = folder / "state.db"
    for side in folder.glob("state.db-*"):
        side.unlink()
    write(database, b"\0" * 8192)
    yield "a damaged database stops a resume", not chat("--continue").requests and "database.corrupt" in _alarms(world)
    world.run("recover", "--yes")
    yield "it resumes after the repairs", "Entry added" in _sent(chat("--continue")) and not _alarms(world)

    before = content(config)
    world.run("integrate", "hermes")
    write(folder / "memories/MEMORY.md", "ALPHA\n§\n" + "\n§\n".join(f"Note {number}." for number in range(400)))
    write(world.project / ".hermes.md", "".join(f"Rule {number:05} holds.\n" for number in range(2000)))
    run = chat("--accept-hooks", script=[Use("terminal", {"command": _CONSENT})])
    yield "memory past its cap is loaded whole", "Note 399." in _sent(run)
    yield "long instructions are cut", "Rule 01000" not in _sent(run) and _alarms(world) == ["resource.partly_loaded"]
    yield "the hook briefs the model", "this workspace is degraded" in _sent(run)
    yield "the server is offered", "mcp__healthd__" in _sent(run) or "mcp_healthd_" in _sent(run)
    yield "the skills are offered", "- fallback:" in _sent(run)
    yield "consent is left to a person", "needs consent" in run.results[0].text
    world.run("integrate", "hermes", "--remove")
    yield "removal leaves no trace", content(config) == before


def _listed(world, name):
    agent = next(agent for agent in all_agents() if agent.name == name)
    return [folder for one in agent.project_lists(world.home) for folder in one.read(one.path)]
