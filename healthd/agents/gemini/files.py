"""Gemini CLI's settings, instructions, subagents and skills."""

import re
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.gemini import own_folder
from healthd.layouts import guarding, references
from healthd.layouts.base import Layout
from healthd.layouts.declarations import McpConfig
from healthd.layouts.references import imports
from healthd.layouts.survey import Survey, list_at, text_at
from healthd.model.resource import FrontMatter, Leniency, Role, Traits

_NAME = "gemini"
_SETTINGS = Traits(
    needs_mapping=True,
    blocks_start=True,
    key_sections=guarding.sections("mcpServers", "hooks", "permissions"),
)
_CARDS = ("agent_card_url", "agent_card_json")
_SUBAGENT = Traits(front_matter=FrontMatter(("name", "description"), Leniency.NONE, remote_keys=_CARDS))
_SKILL = Traits(front_matter=FrontMatter(("name", "description"), Leniency.LINES))


def _project(survey: Survey) -> None:
    _folder(survey, survey.root / ".gemini", in_project=True)
    _instructions(survey, survey.root, survey.root / ".gemini/settings.json")


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    if _folder(survey, folder, in_project=False):
        guarding.guard_credentials(survey, folder, "oauth_creds.json", "mcp-oauth-tokens.json", ".env")


def _folder(survey: Survey, folder: Path, *, in_project: bool) -> bool:
    if not survey.has(folder):
        return False
    settings = folder / "settings.json"
    if guarding.guard_config(survey, settings, Format.JSONC, _SETTINGS):
        survey.declare(McpConfig(_NAME, settings, Format.JSONC, in_project=in_project))
        project = survey.root if in_project else None
        references.follow_hooks(survey, settings, Format.JSONC, project, ["GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"])
    _instructions(survey, folder, settings)
    guarding.guard_each(survey, folder / "agents", "*.md", Role.PERSONA, Format.FRONT_MATTER, _SUBAGENT)
    guarding.guard_skills(survey, folder / "skills", _SKILL)
    guarding.guard_each(survey, folder / "commands", "**/*.toml", Role.RESOURCE, Format.TOML)
    return True


def _instructions(survey: Survey, folder: Path, settings: Path) -> None:
    """The settings may give them other names."""
    document = survey.document(settings, Format.JSONC) if survey.follows_references and survey.has(settings) else None
    chosen = [text_at(document, "context", "fileName"), *list_at(document, "context", "fileName")]
    names = [name for name in chosen if isinstance(name, str) and re.fullmatch(r"[\w .-]+\.(?:md|txt)", name)]
    found = guarding.guard_instructions(survey, folder, "GEMINI.md", *names)
    references.follow_imports(survey, found, imports.of_gemini)


LAYOUT = Layout(_NAME, _project, _home, (".gemini",), ("GEMINI.md",), home_has_markers=True)
