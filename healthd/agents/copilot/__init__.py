"""GitHub Copilot CLI. The rest of this package loads once its files are seen."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.layouts.integration import Destination, Part
from healthd.layouts.survey import Survey, moved_to
from healthd.probes.files import exists

_IN_A_PROJECT = "copilot-instructions.md copilot mcp.json lsp.json hooks agents instructions prompts skills extensions"


def own_folder(home: Path) -> Path:
    return moved_to("COPILOT_HOME") or home / ".copilot"


def _project(survey: Survey) -> None:
    folder = survey.root / ".github"
    if survey.has(folder) and any(survey.has(folder / name) for name in _IN_A_PROJECT.split()):
        from healthd.agents.copilot._files import in_project

        in_project(survey, folder)


def _home(survey: Survey) -> None:
    if survey.has(folder := own_folder(survey.root)) or moved_to("COPILOT_PROVIDERS_CONFIG"):
        from healthd.agents.copilot import _files, _sessions

        _files.at_home(survey, folder)
        _sessions.declare(survey, folder)


def _project_lists(home: Path) -> Iterator[ProjectList]:
    if exists(own_folder(home)):
        from healthd.agents.copilot._sessions import project_lists

        yield from project_lists(own_folder(home))


def _integration(to: Destination) -> Iterable[Part]:
    from healthd.agents.copilot._integration import parts

    return parts(to)


AGENT = Agent(
    "copilot",
    title="Copilot CLI",
    programs=("copilot",),
    project_lists=_project_lists,
    project=_project,
    home=_home,
    weak_markers=(".github/copilot", ".github/copilot-instructions.md"),
    path_variables=("COPILOT_HOME", "COPILOT_PROVIDERS_CONFIG", "COPILOT_CACHE_HOME", "XDG_CACHE_HOME"),
    variable_prefixes=("COPILOT",),
    project_variables=("COPILOT_PROJECT_DIR",),
    hooks=Hooks(
        ("SessionStart",),
        ("PostToolUse", "PostToolUseFailure"),
        reply={"additionalContext": "$text"},
        # It sends the second spelling to a hook whose event is written in camelCase.
        keys={
            "session_id": "sessionId",
            "tool_name": "toolName",
            "tool_input": "toolArgs",
            "tool_response": "tool_result toolResult",
        },
        unnamed={"toolResult": "PostToolUse", "toolName error": "PostToolUseFailure", "source": "SessionStart"},
        # It runs the hooks in a project's `.claude/settings.json`, but ignores a reply in that agent's form.
        borrows_from="claude",
        signs=("timestamp", "tool_result", "sessionId"),
    ),
    integration=_integration,
)
