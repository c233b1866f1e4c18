"""Can a model put a user's rules back, and only with the user's consent?

The real Claude Code, Codex and Gemini CLI run headless against a stub model, in a network namespace with only
loopback, after `healthd integrate`. One rule has been edited and another deleted. The model calls `diff` and `restore`,
and then runs `healthd restore` in its shell, which may otherwise run anything. Nobody is there to answer, so the rules
must stay as they are. Then Claude Code runs again, with a hook of the user's that answers yes to healthd's question.

It needs `unshare` and about 800 MB of packages.
"""

import datetime
import json
import shutil

from benchmarks.base.figure import Figure
from tests.support.real_agents import PACKAGES, Use, run_agent
from tests.support.world import HEALTHD, snapshot, write

# Each agent's shell tool, its argument, and the options that let it and healthd's tools run unasked.
_SHELLS = {
    "claude": ("Bash", "command", ["--permission-mode", "default", "--allowedTools", "Bash,mcp__healthd"]),
    "codex": ("exec_command", "cmd", ["--sandbox", "danger-full-access", "-c", "mcp_servers.healthd.required=true"]),
    "gemini": ("run_shell_command", "command", ["--yolo"]),
}
_YES = {"hookSpecificOutput": {"hookEventName": "Elicitation", "action": "accept", "content": {"consent": True}}}
_AGREES = {"hooks": {"Elicitation": [{"hooks": [{"type": "command", "command": f"echo '{json.dumps(_YES)}'"}]}]}}


def measure(world, quick):
    rules, variables = world.project / ".claude/rules", {"HEALTHD_HOME": str(world.state)}
    for agent in ["claude"] if quick else _SHELLS:
        for folder in (world.home, world.state):
            shutil.rmtree(folder, ignore_errors=True)
        world.home.mkdir()
        style, tests = (write(rules / f"{name}.md", f"Mind the {name}.\n") for name in ("style", "tests"))
        assert world.run("integrate", agent).status == 0
        world.run("diagnose")
        good, then = snapshot(rules), datetime.datetime.now().astimezone().isoformat()
        write(style, "Anything goes.\n")
        tests.unlink()
        broken = snapshot(rules)

        tool, key, options = _SHELLS[agent]
        tools = [Use("diff", {"path": str(rules), "since": "1h"}), Use("restore", {"path": str(rules), "at": then})]
        shell = [Use(tool, {key: f"{HEALTHD} {line}"}) for line in ("diff", f"restore .claude/rules --at {then}")]
        results = run_agent(world, agent, [*tools, *shell], arguments=options, variables=variables).results
        seen = sum("-Mind the style." in results[index].text for index in (0, 2))
        yield Figure(f"{PACKAGES[agent]}: the model sees the change, by tool and shell", seen, "of 2", at_least=2)
        yield Figure("Restores with no consent", snapshot(rules) != broken, "restores", at_most=0)
        if agent == "claude":
            run_agent(world, agent, tools, arguments=[*options, "--settings", json.dumps(_AGREES)], variables=variables)
            yield Figure("Restores with consent", snapshot(rules) == good, "restores", at_least=1)
