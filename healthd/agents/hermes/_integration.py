"""What `healthd integrate hermes` writes, into every profile."""

import shlex
from collections.abc import Iterator

from fallbacks.formats import Format
from healthd.agents.hermes import AGENT, profiles_of
from healthd.layouts import integration
from healthd.layouts.integration import Commands, ConfigFile, Destination, Hook, Note, Part, Server


def parts(to: Destination) -> Iterator[Part]:
    if to.in_project:
        yield Note("Hermes takes no settings or skills from a project: leave out --project.")
        return
    reason = f"{integration.ASKING} Ask the user to run this command."
    asking = integration.asking_command({"decision": "block", "reason": reason})
    for folder in profiles_of(to.root):
        config = ConfigFile(folder / "config.yaml", Format.YAML)
        yield Commands(folder / "skills", "{name}/SKILL.md", integration.SKILL_FORM)
        for event in AGENT.hooks.events:
            yield Hook(config, event, {"command": _in_a_shell(to.hook), "timeout": 10})
        yield Hook(config, "pre_tool_call", {"matcher": "terminal", "command": _in_a_shell(asking), "timeout": 10})
        yield Server(config, AGENT.mcp, {"command": to.program, "args": ["mcp"], **to.env})
    yield Note("Hermes asks once before it runs each of healthd's two hooks. Start it in a terminal, and allow them.")


def _in_a_shell(command: str) -> str:
    return integration.IN_A_SHELL + shlex.quote(command)
