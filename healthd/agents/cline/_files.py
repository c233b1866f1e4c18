"""Cline's files.

Its locks are waited for, but never reported: it takes over any that is ten seconds old, so a stale one stops nothing.
"""

from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.cline import AGENT, _sessions, data_folder, has_moved_files, own_folder
from healthd.documents import at, json_in
from healthd.layouts import guarding
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.keeping import SWEPT, WHOLE, Keep, loose
from healthd.layouts.runtime_files import Disposable, OwnFolder
from healthd.layouts.survey import Survey, moved_to
from healthd.model import Acceptance, Lock, Role, Traits
from healthd.probes.files import exists, read_state

SERVERS_FILE = "settings/cline_mcp_settings.json"
_SERVERS = guarding.config_traits(
    ("mcpServers",),
    account_keys=("mcpServers.*.oauth",),
    # A sign-out is no wipe.
    disposable_keys=("oauth",),
    lock=Lock.FOLDER,
    acceptance=Acceptance(AGENT.title, Path(__file__).with_name("servers.toml"), least='{"mcpServers": {}}'),
)
# It leaves out each setting that is back at its default.
_SETTINGS = guarding.config_traits((), shrinks=True)
_STATE = guarding.config_traits((), program_written=True, busy=True, disposable_keys=("taskHistory", "*ModelInfo"))
_CREDENTIALS = Traits(secret=True)
_SKILL = FrontMatter(leniency=Leniency.NONE, optional=True).traits()
_ANYWHERE = {
    "rules workflows hooks agents *.md": WHOLE,
    "tasks": SWEPT,
    "plugins": loose({"_installed": None}),
    "cron": Keep(inside={"reports": None}),
    "data worktrees kanban": None,
}
_OWN = loose(_ANYWHERE)
_DOCUMENTS = loose({"Rules Workflows Hooks Agents": WHOLE})
_DATA = loose({"workspaces": loose({"chat": loose({}), "*": None}), "*": None})
_NOTHING_ELSE = loose({"*": None})
_SERVERS_MOVED_AT = 2


def servers_file(home: Path) -> Path:
    return moved_to("CLINE_MCP_SETTINGS_PATH") or data_folder(home) / SERVERS_FILE


def in_a_project(survey: Survey) -> None:
    guarding.guard_instructions(survey, survey.root, "AGENTS.md")
    _folder(survey, survey.root / ".cline", _OWN)
    # It began as one file, which Cline turns into a folder when a second rule is added.
    rules = survey.root / ".clinerules"
    if survey.asking(rules.is_file) or (survey.remembers(rules) and not survey.exists(rules)):
        guarding.guard_instructions(survey, survey.root, rules.name)
    else:
        _folder(survey, rules, WHOLE)


def at_home(survey: Survey, editors: list[Path]) -> None:
    home, data = survey.root, data_folder(survey.root)
    _folder(survey, own_folder(home), _OWN)
    documents = home / "Documents/Cline"
    if survey.asking(lambda: exists(documents)) or survey.remembered_under(documents):
        guarding.guard_own_folder(survey, documents, AGENT.title, _DOCUMENTS)
    AGENT.guard_servers(survey, servers_file(home), Format.JSON, _SERVERS)
    if survey.has(data) or has_moved_files(survey):
        _data(survey, data)
    is_moved = bool(editors) and survey.asking(lambda: _has_moved_its_servers(data))
    # The editor writes its own database beside the extension's folder all the time.
    for folder in (one for one in editors if survey.has_unwatched(str(one))):
        if is_moved:
            survey.guard_if_present(folder / SERVERS_FILE, Role.RESOURCE, Format.BINARY, traits=Traits(shrinks=True))
        else:
            AGENT.guard_servers(survey, folder / SERVERS_FILE, Format.JSON, _SERVERS)
        guarding.guard_own_folder(survey, folder, AGENT.title, _NOTHING_ELSE)
        survey.declare(OwnFolder(folder))
        _sessions.declare_tasks(survey, folder)


def _folder(survey: Survey, folder: Path, rule: Keep) -> None:
    if survey.has(folder):
        guarding.guard_skills(survey, folder / "skills", _SKILL, AGENT.title)
        guarding.guard_own_folder(survey, folder, AGENT.title, rule)


def _data(survey: Survey, data: Path) -> None:
    settings = moved_to("CLINE_GLOBAL_SETTINGS_PATH") or data / "settings/global-settings.json"
    guarding.guard_config(survey, settings, Format.JSON, _SETTINGS)
    guarding.guard_config(survey, data / "globalState.json", Format.JSON, _STATE)
    providers = moved_to("CLINE_PROVIDER_SETTINGS_PATH") or data / "settings/providers.json"
    survey.guard_if_present(providers, Role.RESOURCE, Format.JSON, traits=_CREDENTIALS)
    guarding.guard_credentials(survey, data, "secrets.json")
    # What is made in a chat without a folder lies here.
    survey.keep(data, _DATA)
    survey.declare(OwnFolder(data))
    for pattern in ("**/*.log", "hooks.jsonl"):
        survey.declare(Disposable(data / "logs", pattern, "Cline's logs"))
    _sessions.declare_sessions(survey)
    _sessions.declare_tasks(survey, data)


def _has_moved_its_servers(data: Path) -> bool:
    """From version 4, the extension copies its entries to the CLI's file once, and then reads only that."""
    step = at(json_in(read_state(data / "globalState.json").data), "__vscodeMigrationVersion")
    return isinstance(step, int) and step >= _SERVERS_MOVED_AT
