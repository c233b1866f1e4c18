"""Cursor."""

from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.layouts import guarding, integration, references
from healthd.layouts.integration import Commands, ConfigFile, Destination, Hook, Part, RequiredKey, Server
from healthd.layouts.keeping import SWEPT, WHOLE, Keep, loose
from healthd.layouts.runtime_files import OwnFolder
from healthd.layouts.survey import Survey, moved_to
from healthd.model import Role

_CONFIG = guarding.config_traits(("mcpServers", "hooks", "permissions"))
_ANYWHERE = {"rules commands agents hooks *.md": WHOLE, "plans": SWEPT, "skills": Keep(skills_of="Cursor")}
_IN_A_PROJECT = loose(_ANYWHERE)
# The editor keeps its extensions here too.
_AT_HOME = loose(
    {
        **_ANYWHERE,
        "extensions projects chats ai-tracking skills-cursor snapshots browser*": None,
        "ide_state.json prompt_history.json": None,
    }
)


def _project(survey: Survey) -> None:
    guarding.guard_instructions(survey, survey.root, ".cursorrules")
    survey.search_for(AGENT.name, ".cursorrules")
    _folder(survey)


def _folder(survey: Survey) -> None:
    folder = survey.root / ".cursor"
    if not survey.has(folder):
        return
    AGENT.guard_servers(survey, folder / "mcp.json", Format.JSON, _CONFIG)
    guarding.guard_config(survey, folder / "hooks.json", Format.JSON, _CONFIG)
    references.follow_hooks(survey, folder / "hooks.json", Format.JSON, ["CURSOR_PROJECT_DIR"], users_run_in=folder)
    guarding.guard_each(survey, folder / "rules", "**/*.mdc", Role.RESOURCE, Format.TEXT)
    guarding.guard_each(survey, folder / "commands", "*.md", Role.RESOURCE, Format.TEXT)
    guarding.guard_own_folder(survey, folder, AGENT.title, _AT_HOME if survey.is_at_home else _IN_A_PROJECT)


def _integration(to: Destination) -> Iterator[Part]:
    folder = to.root / ".cursor"
    hooks = ConfigFile(folder / "hooks.json")
    yield Commands(folder / "commands", "{name}.md", "$steps\n")
    yield RequiredKey(hooks, "version", 1)
    for event in AGENT.hooks.events:
        yield Hook(hooks, event, {"command": to.hook, "timeout": 10})
    asking = integration.asking_command({"permission": "ask", "user_message": integration.ASKING})
    yield Hook(hooks, "beforeShellExecution", {"command": asking, "matcher": "healthd"})
    # Cursor does not start a server in the project's folder.
    entry = {"command": to.program, "args": ["mcp", "-C", "${workspaceFolder}"], **to.env}
    yield Server(ConfigFile(folder / "mcp.json"), AGENT.mcp, entry)


def _project_lists(home: Path) -> Iterator[ProjectList]:
    from healthd.agents._project_lists import opened_in_editor

    for base in (moved_to("XDG_CONFIG_HOME") or home / ".config", home / "Library/Application Support"):
        yield ProjectList(base / "Cursor/User/workspaceStorage", opened_in_editor)


AGENT = Agent(
    "cursor",
    title="Cursor",
    programs=("cursor", "cursor-agent"),
    project_lists=_project_lists,
    project=_project,
    home=_folder,
    runtime_files=lambda survey: survey.declare(OwnFolder(survey.root / ".cursor")),
    markers=(".cursor",),
    weak_markers=(".cursorrules",),
    path_variables=("XDG_CONFIG_HOME",),
    variable_prefixes=("CURSOR",),
    # Its hook for a failed tool takes no reply, so no loop can be told.
    hooks=Hooks(("sessionStart",), others=("postToolUse",), reply={"additional_context": "$text"}),
    integration=_integration,
)
