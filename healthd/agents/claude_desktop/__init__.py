"""Claude Desktop. No package of it installs for tests, so all here is from its documentation and its users' reports."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.agents.base import Agent, ProjectList
from healthd.errors import HealthdError
from healthd.layouts.integration import ConfigFile, Destination, Note, Part, Server
from healthd.layouts.survey import Survey, moved_to
from healthd.probes.files import exists

CONFIG = "claude_desktop_config.json"


def own_folders(home: Path) -> tuple[Path, Path]:
    """On macOS, and on Linux."""
    return home / "Library/Application Support/Claude", (moved_to("XDG_CONFIG_HOME") or home / ".config") / "Claude"


def _home(survey: Survey) -> None:
    # Asked on schedule, since the folders above are too busy to watch for its arrival.
    present = survey.asking(lambda: list(filter(exists, own_folders(survey.root))))
    if folders := [one for one in own_folders(survey.root) if one in present or survey.remembered_under(one)]:
        from healthd.agents.claude_desktop import _files

        _files.at_home(survey, folders)


def _project_lists(home: Path) -> Iterable[ProjectList]:
    for folder in filter(exists, own_folders(home)):
        from healthd.agents.claude_desktop import _files

        yield from _files.project_lists(folder)


def _integration(to: Destination) -> Iterator[Part]:
    if to.in_project:
        raise HealthdError("usage", "Claude Desktop has no settings for one project. Leave out `--project`.")
    mac, linux = own_folders(to.root)
    for folder in list(filter(exists, (mac, linux))) or [mac if exists(mac.parent) else linux]:
        yield Server(ConfigFile(folder / CONFIG), AGENT.mcp, {"command": to.program, "args": ["mcp"], **to.env})
    yield Note("Quit Claude Desktop and start it again: while it runs, it may write its old settings back.")


AGENT = Agent(
    "claude-desktop",
    title="Claude Desktop",
    programs=("claude-desktop",),
    project_lists=_project_lists,
    home=_home,
    path_variables=("XDG_CONFIG_HOME",),
    integration=_integration,
)
