"""OpenCode. It keeps to the XDG folders on every system. The rest of this package loads once its files are seen."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.layouts.integration import Destination, Part
from healthd.layouts.survey import Survey, moved_to
from healthd.mcp_entries.shape import EntryShape
from healthd.probes.files import exists

CONFIGS = ("opencode.jsonc", "opencode.json")
"""The first overrides the second."""
_NAMING = ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_TUI_CONFIG")


def config_folder(home: Path) -> Path:
    return (moved_to("XDG_CONFIG_HOME") or home / ".config") / "opencode"


def data_folder(home: Path) -> Path:
    return (moved_to("XDG_DATA_HOME") or home / ".local/share") / "opencode"


def _project(survey: Survey) -> None:
    if any(survey.has(survey.root / name) for name in (".opencode", *CONFIGS)):
        from healthd.agents.opencode._files import in_project

        in_project(survey)


def _home(survey: Survey) -> None:
    # Its first start makes both folders. Those that they lie in are too busy to be watched.
    is_there = any(survey.has_unwatched(str(folder(survey.root))) for folder in (config_folder, data_folder))
    if is_there or any(map(moved_to, (*_NAMING, "OPENCODE_DB"))):
        from healthd.agents.opencode import _files, _sessions

        _files.at_home(survey)
        _sessions.declare(survey)


def _project_lists(home: Path) -> Iterator[ProjectList]:
    if exists(data_folder(home)):
        from healthd.agents.opencode._sessions import project_lists

        yield from project_lists(data_folder(home))


def _integration(to: Destination) -> Iterable[Part]:
    from healthd.agents.opencode._integration import parts

    return parts(to)


AGENT = Agent(
    "opencode",
    title="OpenCode",
    programs=("opencode",),
    project_lists=_project_lists,
    project=_project,
    home=_home,
    markers=(".opencode",),
    weak_markers=CONFIGS,
    path_variables=("XDG_CONFIG_HOME", "XDG_DATA_HOME", *_NAMING),
    name_variables=("OPENCODE_DB",),
    variable_prefixes=("OPENCODE",),
    mcp=EntryShape(
        ("mcp",),
        {"env": "environment"},
        has_one_list=True,
        types={"stdio": "local", "": "remote", "http": "remote", "sse": "remote"},
        has_bare_variables=True,
    ),
    # healthd's plugin sends these.
    hooks=Hooks(("SessionStart",), ("PostToolUse", "PostToolUseFailure")),
    integration=_integration,
)
