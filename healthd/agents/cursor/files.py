"""Cursor's MCP servers, hooks and rules."""

from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.cursor import own_folder
from healthd.layouts import guarding, references
from healthd.layouts.base import Layout
from healthd.layouts.declarations import McpConfig
from healthd.layouts.survey import Survey
from healthd.model.resource import Role, Traits

_NAME = "cursor"
_CONFIG = Traits(needs_mapping=True, key_sections=guarding.sections("mcpServers", "hooks", "permissions"))


def _project(survey: Survey) -> None:
    guarding.guard_instructions(survey, survey.root, ".cursorrules")
    _folder(survey, survey.root / ".cursor", in_project=True)


def _home(survey: Survey) -> None:
    _folder(survey, own_folder(survey.root), in_project=False)


def _folder(survey: Survey, folder: Path, *, in_project: bool) -> None:
    if not survey.has(folder):
        return
    if guarding.guard_config(survey, folder / "mcp.json", Format.JSON, _CONFIG):
        survey.declare(McpConfig(_NAME, folder / "mcp.json", Format.JSON, in_project=in_project))
    if guarding.guard_config(survey, folder / "hooks.json", Format.JSON, _CONFIG):
        run_in = survey.root if in_project else folder
        references.follow_hooks(survey, folder / "hooks.json", Format.JSON, run_in, ["CURSOR_PROJECT_DIR"] * in_project)
    guarding.guard_each(survey, folder / "rules", "**/*.mdc", Role.RESOURCE, Format.TEXT)
    guarding.guard_each(survey, folder / "commands", "*.md", Role.RESOURCE, Format.TEXT)


LAYOUT = Layout(_NAME, _project, _home, (".cursor",), (".cursorrules",), home_has_markers=True)
