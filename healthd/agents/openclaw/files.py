"""OpenClaw's config and its agents' workspaces. Its sessions are in SQLite, and are never touched."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.agents.openclaw import main_config, own_folder, own_home, profile_suffix
from healthd.layouts import guarding, references
from healthd.layouts.base import Layout
from healthd.layouts.declarations import McpConfig
from healthd.layouts.homes import expand, moved_to
from healthd.layouts.survey import Survey, list_at, table_at, text_at
from healthd.model.resource import BlankTemplate, FrontMatter, Leniency, Lock, Role, Traits

_NAME = "openclaw"
_CONFIG = Traits(
    needs_mapping=True,
    blocks_start=True,
    get_from="`openclaw setup`",
    key_sections=guarding.sections("mcp.servers", "mcpServers", "hooks", "channels", "agents", "gateway", "models"),
    lock=Lock.PID_FILE,
)
_BACKUPS = (".last-good", ".bak", ".bak.?")
_SKILL = Traits(front_matter=FrontMatter(("description",), Leniency.PLAIN_VALUES | Leniency.QUOTED_DESCRIPTION))
_PERSONA_FILES = ("SOUL.md", "IDENTITY.md")
# The digests are those of release 2026.9.6.
_TEMPLATES = {
    "SOUL.md": BlankTemplate(("You're not a chatbot",), ("039ddfb848102baf",)),
    "IDENTITY.md": BlankTemplate(("pick something you like",), ("49e5f699772e559d",)),
    "AGENTS.md": BlankTemplate(("AGENTS.md - Your Workspace",), ("d56936e3f8ff0ddd",)),
    "USER.md": BlankTemplate(("USER.md - User Model", "USER.md - About Your Human"), ("6082b46cd9f8383d",)),
    "MEMORY.md": BlankTemplate(),
    "TOOLS.md": BlankTemplate(),
}


def _project(survey: Survey) -> None:
    if survey.has(survey.root / "SOUL.md"):
        _workspace(survey, survey.root)


def _home(survey: Survey) -> None:
    home = survey.root
    folder, config, document = own_folder(home), main_config(home), None
    if survey.has(config):
        # The gateway does not start without it. Once its folder is gone too, OpenClaw was removed.
        traits = replace(_CONFIG, backups=tuple(glob.escape(config.name) + suffix for suffix in _BACKUPS))
        survey.guard(config, Role.CONFIG, Format.JSON5, required=survey.exists(config.parent), traits=traits)
        survey.declare(McpConfig(_NAME, config, Format.JSON5, ("mcp", "servers")))
        document = survey.document(config, Format.JSON5)
        references.follow_includes(survey, config, document, "$include")
    for workspace in _workspaces(home, document):
        if survey.has(workspace):
            _workspace(survey, workspace)
    if not survey.has(folder):
        return
    guarding.guard_skills(survey, folder / "skills", _SKILL)
    guarding.guard_credentials(survey, folder, ".env", "credentials/oauth.json")
    for path in survey.files(folder / "agents", "*/agent/auth-profiles.json"):
        guarding.guard_credentials(survey, path.parent, path.name)


def _workspaces(home: Path, config: Any) -> list[Path]:
    entries = [*list_at(config, "agents", "list"), *table_at(config, "agents", "entries").values()]
    named = [text_at(entry, "workspace").strip() for entry in (table_at(config, "agents", "defaults"), *entries)]
    usual = [own_folder(home) / "workspace", own_home(home) / f".openclaw{profile_suffix()}/workspace"]
    ids = [*table_at(config, "agents", "entries"), *(text_at(entry, "id") for entry in entries)]
    usual += [own_folder(home) / f"workspace-{name}" for name in ids if re.fullmatch(r"[\w-]+", name)]
    chosen = [expand(name, own_home(home)) for name in named if name.startswith(("/", "~"))]
    return list(dict.fromkeys(filter(None, [*chosen, moved_to("OPENCLAW_WORKSPACE_DIR", own_home(home)), *usual])))


def _workspace(survey: Survey, folder: Path) -> None:
    for name, template in _TEMPLATES.items():
        role = Role.PERSONA if name in _PERSONA_FILES else Role.RESOURCE
        survey.guard_if_present(folder / name, role, Format.TEXT, traits=Traits(blank_template=template))
    guarding.guard_skills(survey, folder / "skills", _SKILL)


# Before the layouts that know AGENTS.md as plain instructions.
LAYOUT = Layout(_NAME, _project, _home, weak_markers=("SOUL.md",), home_has_markers=True, precedence=40)
