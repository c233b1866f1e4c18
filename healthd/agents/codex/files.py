"""Codex's config, instructions and skills."""

from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.codex import own_folder
from healthd.layouts import guarding, references
from healthd.layouts.base import Layout
from healthd.layouts.declarations import McpConfig
from healthd.layouts.survey import Survey, list_at
from healthd.model.resource import FrontMatter, Leniency, Role, Traits

_NAME = "codex"
_CONFIG = Traits(
    blocks_start=True,
    key_sections=guarding.sections("mcp_servers", "hooks", "permissions"),
    skips_bom=True,
    reads_toml_1_1=True,
)
_HOOKS = Traits(needs_mapping=True, key_sections=guarding.sections("hooks"))
_LENIENCY = Leniency.PLAIN_VALUES | Leniency.NESTED_VALUES | Leniency.REPEATED_OTHER_KEYS
_SKILL = Traits(front_matter=FrontMatter(("description",), _LENIENCY, skips_bom=False))
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")


def _project(survey: Survey) -> None:
    guarding.guard_instructions(survey, survey.root, *_INSTRUCTIONS)
    _folder(survey, survey.root / ".codex", in_project=True)


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    if _folder(survey, folder, in_project=False):
        _notifier(survey, folder / "config.toml")
        guarding.guard_instructions(survey, folder, *_INSTRUCTIONS)
        guarding.guard_each(survey, folder / "prompts", "*.md", Role.RESOURCE, Format.TEXT)
        guarding.guard_credentials(survey, folder, "auth.json", ".credentials.json")


def _notifier(survey: Survey, config: Path) -> None:
    """`notify` is a command that runs after each turn, with no shell."""
    document = survey.document(config, Format.TOML) if survey.follows_references and survey.exists(config) else None
    if words := list_at(document, "notify"):
        from healthd.layouts.references.commands import Resolver

        for reference in Resolver(config, None).words(list(map(str, words)), "its notifications"):
            if reference.target.is_absolute():
                survey.declare(reference)


def _folder(survey: Survey, folder: Path, *, in_project: bool) -> bool:
    guarding.guard_skills(survey, survey.root / ".agents/skills", _SKILL)
    if not survey.has(folder):
        return False
    project = survey.root if in_project else None
    if guarding.guard_config(survey, folder / "config.toml", Format.TOML, _CONFIG):
        survey.declare(McpConfig(_NAME, folder / "config.toml", Format.TOML, ("mcp_servers",), in_project))
        references.follow_hooks(survey, folder / "config.toml", Format.TOML, project)
    if guarding.guard_config(survey, folder / "hooks.json", Format.JSON, _HOOKS):
        references.follow_hooks(survey, folder / "hooks.json", Format.JSON, project)
    guarding.guard_skills(survey, folder / "skills", _SKILL)
    return True


LAYOUT = Layout(_NAME, _project, _home, (".codex",), ("AGENTS.md",), home_has_markers=True)
