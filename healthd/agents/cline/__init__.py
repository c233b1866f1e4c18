"""Cline: its CLI, and its extension for VS Code and the editors made from that."""

import os
from collections.abc import Iterable
from pathlib import Path

from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.layouts.integration import Destination, Part
from healthd.layouts.survey import Survey, moved_to
from healthd.mcp_entries.shape import EntryShape
from healthd.probes.files import exists, is_folder, or_none

EXTENSION = "/User/globalStorage/saoudrizwan.claude-dev"
_SERVERS = ("vscode-server", "vscode-server-insiders", "vscodium-server", "cursor-server", "windsurf-server")
_FLATPAKS = ("com.visualstudio.code", "com.visualstudio.code.insiders", "com.vscodium.codium")
_MOVING = ("DIR", "DATA_DIR", "SESSION_DATA_DIR", "DB_DATA_DIR")
_MOVING_ONE = ("MCP_SETTINGS_PATH", "GLOBAL_SETTINGS_PATH", "PROVIDER_SETTINGS_PATH")


def own_folder(home: Path) -> Path:
    return moved_to("CLINE_DIR") or home / ".cline"


def data_folder(home: Path) -> Path:
    return moved_to("CLINE_DATA_DIR") or own_folder(home) / "data"


def editors_parents(home: Path) -> list[str]:
    """Each editor has a folder in one of these."""
    usual = (".local/share", "Library/Application Support", *(f".{name}" for name in _SERVERS))
    flatpaks = (f".var/app/{name}/config" for name in _FLATPAKS)
    return [str(moved_to("XDG_CONFIG_HOME") or f"{home}/.config"), *(f"{home}/{one}" for one in (*usual, *flatpaks))]


def extension_folders(home: Path) -> list[str]:
    """An editor's folder bears its title. Most other programs' are in lower case, and so cost no `stat`."""
    folders = (
        f"{parent}/{name}{EXTENSION}"
        for parent in filter(is_folder, editors_parents(home))
        for name in or_none(os.listdir, parent) or ()
        if not name.islower() or name in ("data", "code-server")
    )
    return sorted(filter(exists, folders))


def has_moved_files(survey: Survey) -> bool:
    return any(map(survey.has, filter(None, (moved_to(f"CLINE_{name}") for name in (*_MOVING, *_MOVING_ONE)))))


def _home(survey: Survey) -> None:
    home = survey.root
    known = (path for parent in editors_parents(home) for path in survey.remembered_under(parent))
    editors = {path.partition(EXTENSION)[0] + EXTENSION for path in known if f"{EXTENSION}/" in path}
    editors.update(survey.asking(lambda: extension_folders(home)))
    if editors or survey.has(own_folder(home)) or has_moved_files(survey):
        from healthd.agents.cline import _files

        _files.at_home(survey, [Path(folder) for folder in sorted(editors)])


def _project(survey: Survey) -> None:
    if any(survey.has(survey.root / name) for name in AGENT.markers):
        from healthd.agents.cline import _files

        _files.in_a_project(survey)


def _project_lists(home: Path) -> Iterable[ProjectList]:
    editors = extension_folders(home)
    if not (editors or exists(data_folder(home))):
        return ()
    from healthd.agents.cline import _sessions

    return _sessions.project_lists(home, map(Path, editors))


def _parts(to: Destination) -> Iterable[Part]:
    from healthd.agents.cline._integration import parts

    return parts(to)


AGENT = Agent(
    "cline",
    title="Cline",
    programs=("cline",),
    project_lists=_project_lists,
    project=_project,
    home=_home,
    markers=(".cline", ".clinerules"),
    path_variables=(*(f"CLINE_{name}" for name in (*_MOVING, *_MOVING_ONE)), "XDG_CONFIG_HOME"),
    variable_prefixes=("CLINE",),
    mcp=EntryShape(may_nest_in="transport", types={"http": "streamableHttp"}),
    # It finds loops by itself.
    hooks=Hooks(
        ("agent_start",),
        others=("tool_result",),
        reply={"contextModification": "$text"},
        keys={"hook_event_name": "hookName", "session_id": "taskId", "workspace_roots": "workspaceRoots"},
    ),
    integration=_parts,
)
