"""Qwen Code, a fork of Gemini CLI."""

from collections.abc import Iterable
from pathlib import Path

from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.layouts.integration import Destination, Part
from healthd.layouts.survey import Survey, moved_to


def own_folder(home: Path) -> Path:
    return moved_to("QWEN_HOME") or home / ".qwen"


def runtime_folder(home: Path) -> Path:
    """It holds the sessions and logs."""
    return moved_to("QWEN_RUNTIME_DIR") or own_folder(home)


def memory_folder(home: Path) -> Path:
    return moved_to("QWEN_CODE_MEMORY_BASE_DIR") or runtime_folder(home)


def _project(survey: Survey) -> None:
    survey.search_for(AGENT.name, "QWEN.md")
    if survey.has(survey.root / ".qwen") or survey.has(survey.root / "QWEN.md"):
        from healthd.agents.qwen._files import declare_project

        declare_project(survey)


def _home(survey: Survey) -> None:
    if any(map(survey.has, {own_folder(survey.root), runtime_folder(survey.root), memory_folder(survey.root)})):
        from healthd.agents.qwen._files import declare_home

        declare_home(survey)


def _project_lists(home: Path) -> Iterable[ProjectList]:
    if not (projects := runtime_folder(home) / "projects").is_dir():
        return ()
    from healthd.agents.qwen._sessions import folders_of

    return [ProjectList(chats, folders_of) for chats in projects.glob("*/chats")]


def _integration(to: Destination) -> Iterable[Part]:
    from healthd.agents.qwen._integration import parts

    return parts(to)


AGENT = Agent(
    "qwen",
    title="Qwen Code",
    programs=("qwen",),
    project_lists=_project_lists,
    project=_project,
    home=_home,
    markers=(".qwen",),
    weak_markers=("QWEN.md",),
    precedence=55,  # After the agents to which AGENTS.md belongs first.
    path_variables=("QWEN_HOME", "QWEN_RUNTIME_DIR", "QWEN_CODE_MEMORY_BASE_DIR", "QWEN_CODE_TRUSTED_FOLDERS_PATH"),
    variable_prefixes=("QWEN",),
    # It shows the person nothing that a hook says at the start of a session.
    hooks=Hooks(("SessionStart",), ("PostToolUse", "PostToolUseFailure")),
    integration=_integration,
)
