"""OpenClaw's config and its agents' workspaces. Its sessions are in SQLite, and are never touched."""

from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.layouts.base import agents
from healthd.layouts.base.declarations import McpConfig
from healthd.layouts.base.homes import expand, moved_to
from healthd.layouts.base.survey import Layout, Survey, list_at, table_at, text_at
from healthd.layouts.openclaw import main_config, own_folder, own_home, profile_suffix
from healthd.model.resource import FrontMatter, Lock, Role, Traits

_NAME = "openclaw"
_CONFIG = Traits(
    needs_mapping=True,
    blocks_start=True,
    get_from="`openclaw setup`",
    key_sections=agents.sections("mcp.servers", "mcpServers", "hooks", "channels", "agents", "gateway", "models"),
    lock=Lock.PID_FILE,
)
_NOTES = Traits()
_SKILL = Traits(front_matter=FrontMatter(("description",)))
_PERSONA_FILES = ("SOUL.md", "IDENTITY.md")
_OTHER_FILES = ("AGENTS.md", "MEMORY.md", "USER.md", "TOOLS.md")


def _project(survey: Survey) -> None:
    if survey.has(survey.root / "SOUL.md"):
        _workspace(survey, survey.root)


def _home(survey: Survey) -> None:
    home = survey.root
    folder, config, document = own_folder(home), main_config(home), None
    if not survey.has(folder) and not survey.has(config.parent):
        return
    if survey.has(config):
        # The gateway does not start without it. Once its folder is gone too, OpenClaw was removed.
        survey.guard(config, Role.CONFIG, Format.JSON5, required=survey.exists(config.parent), traits=_CONFIG)
        survey.declare(McpConfig(_NAME, config, Format.JSON5, ("mcp", "servers")))
        document = survey.document(config, Format.JSON5)
    for workspace in _workspaces(home, document):
        if survey.has(workspace):
            _workspace(survey, workspace)
    agents.guard_skills(survey, folder / "skills", _SKILL)
    agents.guard_credentials(survey, folder, ".env", "credentials/oauth.json")
    for path in survey.files(folder / "agents", "*/agent/auth-profiles.json"):
        agents.guard_credentials(survey, path.parent, path.name)


def _workspaces(home: Path, config: Any) -> list[Path]:
    entries = [*list_at(config, "agents", "list"), *table_at(config, "agents", "entries").values()]
    named = [text_at(entry, "workspace").strip() for entry in (table_at(config, "agents", "defaults"), *entries)]
    usual = [own_folder(home) / "workspace", own_home(home) / f".openclaw/workspace{profile_suffix()}"]
    chosen = [expand(name, own_home(home)) for name in named if name.startswith(("/", "~"))]
    return list(dict.fromkeys(filter(None, [*chosen, moved_to("OPENCLAW_WORKSPACE_DIR", own_home(home)), *usual])))


def _workspace(survey: Survey, folder: Path) -> None:
    for name in (*_PERSONA_FILES, *_OTHER_FILES):
        role = Role.PERSONA if name in _PERSONA_FILES else Role.RESOURCE
        survey.guard_if_present(folder / name, role, Format.TEXT, traits=_NOTES)
    agents.guard_skills(survey, folder / "skills", _SKILL)


# Before the layouts that know AGENTS.md as plain instructions.
LAYOUT = Layout(_NAME, _project, _home, weak_markers=("SOUL.md",), home_has_markers=True, precedence=40)
