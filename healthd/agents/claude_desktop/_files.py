"""Claude Desktop's files. The rest of its folder, with its sign-in, cookies and caches, is never read or copied."""

from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.base import ProjectList
from healthd.agents.claude_desktop import AGENT, CONFIG, _traces
from healthd.documents import json_in, text_at
from healthd.layouts import guarding
from healthd.layouts.declarations import PreciousFolder
from healthd.layouts.keeping import SWEPT, Keep, Kind
from healthd.layouts.runtime_files import Disposable, OwnFolder
from healthd.layouts.survey import Survey
from healthd.layouts.traces import Traces
from healthd.model import Acceptance, Role, Traits
from healthd.probes.files import read_state

_CONFIG = guarding.config_traits(
    ("mcpServers",), acceptance=Acceptance(AGENT.title, Path(__file__).with_name("config.toml"))
)
_SESSIONS, _ENTRY = "claude-code-sessions", "local_*.json"
_OF_AN_ENTRY = Traits(program_written=True, busy=True, shrinks=True, is_skipped_if_broken=True)
_OF_AN_ORGANISATION = Keep(
    inside={_ENTRY: Keep(Kind(Role.RESOURCE, Format.JSON, _OF_AN_ENTRY)), "scheduled-tasks.json": SWEPT, "*": None}
)
_SESSION_LIST = Keep(inside={"*": Keep(inside={"*": _OF_AN_ORGANISATION})})
_OWN = Keep(inside={"extensions-installations.json developer_settings.json": SWEPT, "*": None})


def at_home(survey: Survey, folders: list[Path]) -> None:
    for folder in folders:
        AGENT.guard_servers(survey, folder / CONFIG, Format.JSON, _CONFIG)
        survey.keep(folder, _OWN)
        impact = "Claude Desktop starts without its MCP servers and its list of sessions."
        survey.declare(PreciousFolder(folder, "Claude Desktop's folder", impact))
        survey.declare(OwnFolder(folder))
        if survey.has(sessions := folder / _SESSIONS):
            survey.keep(sessions, _SESSION_LIST)
            impact = "Its Code tab shows no earlier session, and does not rebuild the list from the transcripts."
            survey.declare(PreciousFolder(sessions, "Claude Desktop's list of sessions", impact))
    for logs in _traces.log_folders(survey.root):
        survey.declare(Disposable(logs, "*.log", "Claude Desktop's logs"))
    survey.declare(Traces(AGENT.name, _traces.find, _traces.read))


def project_lists(folder: Path) -> Iterator[ProjectList]:
    """One for each account and organisation."""
    return (ProjectList(one, _projects_in) for one in sorted(folder.glob(f"{_SESSIONS}/*/*/")))


def _projects_in(folder: Path) -> list[str]:
    entries = (json_in(read_state(path).data) for path in folder.glob(_ENTRY))
    # A session in a worktree names the project that it came from.
    return sorted({text_at(entry, "originCwd") or text_at(entry, "cwd") for entry in entries} - {""})
