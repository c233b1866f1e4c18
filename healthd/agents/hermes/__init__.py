"""Hermes Agent. Each of its profiles is a whole further home, with the same files."""

from collections.abc import Iterable
from pathlib import Path

from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.layouts.integration import Destination, Part
from healthd.layouts.survey import Survey, moved_to
from healthd.mcp_entries.shape import EntryShape

INSTRUCTIONS = (".hermes.md", "HERMES.md")


def own_folder(home: Path) -> Path:
    """The default profile's. Inside another profile, the variable names that one's folder."""
    folder = moved_to("HERMES_HOME") or home / ".hermes"
    return folder.parents[1] if folder.parent.name == "profiles" and folder.parents[1] != home else folder


def profiles_of(home: Path) -> list[Path]:
    return [own_folder(home), *sorted(filter(Path.is_dir, own_folder(home).glob("profiles/[!.]*")))]


def _project(survey: Survey) -> None:
    survey.search_for(AGENT.name, *INSTRUCTIONS)
    if any(survey.has(survey.root / name) for name in (*INSTRUCTIONS, ".hermes")):
        from healthd.agents.hermes._files import declare_project

        declare_project(survey)


def _home(survey: Survey) -> None:
    if survey.has(own_folder(survey.root)):
        from healthd.agents.hermes._files import declare_home

        declare_home(survey)


def _project_lists(home: Path) -> Iterable[ProjectList]:
    if not own_folder(home).is_dir():
        return ()
    from healthd.agents.hermes._projects import lists_in

    return [one for profile in profiles_of(home) for one in lists_in(profile)]


def _integration(to: Destination) -> Iterable[Part]:
    from healthd.agents.hermes._integration import parts

    return parts(to)


AGENT = Agent(
    "hermes",
    title="Hermes",
    programs=("hermes",),
    project_lists=_project_lists,
    project=_project,
    home=_home,
    weak_markers=INSTRUCTIONS,
    precedence=35,  # Before OpenClaw, which would take a folder with a SOUL.md for its own.
    path_variables=("HERMES_HOME",),
    variable_prefixes=("HERMES",),
    mcp=EntryShape(("mcp_servers",)),
    # Only this event, at the start of each turn, takes text for the model. So no loop can be told.
    hooks=Hooks(("pre_llm_call",), reply={"context": "$text"}),
    integration=_integration,
)
