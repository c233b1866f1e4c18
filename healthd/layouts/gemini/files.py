"""Gemini CLI's settings, instructions, subagents and skills."""

from pathlib import Path

from fallbacks.formats import Format
from healthd.layouts.base import agents
from healthd.layouts.base.declarations import McpConfig
from healthd.layouts.base.survey import Layout, Survey
from healthd.layouts.gemini import own_folder
from healthd.model.resource import FrontMatter, Role, Traits

_NAME = "gemini"
_SETTINGS = Traits(
    needs_mapping=True,
    blocks_start=True,
    key_sections=agents.sections("mcpServers", "hooks", "permissions"),
    local=True,
)
_SUBAGENT = Traits(front_matter=FrontMatter(("name",), forgiving=False), local=True)
_SKILL = Traits(front_matter=FrontMatter(("name", "description")), local=True)


def _project(survey: Survey) -> None:
    agents.guard_instructions(survey, survey.root, "GEMINI.md")
    _folder(survey, survey.root / ".gemini", in_project=True)


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    if _folder(survey, folder, in_project=False):
        agents.guard_credentials(survey, folder, "oauth_creds.json", "mcp-oauth-tokens.json", ".env")


def _folder(survey: Survey, folder: Path, *, in_project: bool) -> bool:
    if not survey.has(folder):
        return False
    settings = folder / "settings.json"
    if agents.guard_config(survey, settings, Format.JSONC, _SETTINGS):
        survey.declare(McpConfig(_NAME, settings, Format.JSONC, in_project=in_project))
    agents.guard_instructions(survey, folder, "GEMINI.md")
    agents.guard_each(survey, folder / "agents", "*.md", Role.PERSONA, Format.FRONT_MATTER, _SUBAGENT)
    agents.guard_skills(survey, folder / "skills", _SKILL)
    agents.guard_each(survey, folder / "commands", "**/*.toml", Role.RESOURCE, Format.TOML)
    return True


LAYOUT = Layout(_NAME, _project, _home, (".gemini",), ("GEMINI.md",), home_has_markers=True)
