"""One file or package for each agent, with its `AGENT`. Nothing else in healthd knows an agent by name."""

from pathlib import Path

from healthd.agents.base import Agent
from healthd.layouts import Layout
from healthd.modules import instances_in

_LAST = 90


def all_agents() -> list[Agent]:
    return instances_in(__name__, Agent)


def project_variables(root: Path) -> dict[str, str]:
    """Those that any agent expands to the project's folder in an MCP entry."""
    names = ["workspaceFolder", *(name for agent in all_agents() for name in agent.project_variables)]
    return dict.fromkeys(names, str(root))


def all_layouts() -> list[Layout]:
    runtime = [Layout(agent.name, home=agent.runtime_files, precedence=_LAST) for agent in all_agents()]
    found = [*instances_in("healthd.layouts", Layout), *instances_in(__name__, Layout), *runtime]
    return sorted(found, key=lambda layout: layout.precedence)
