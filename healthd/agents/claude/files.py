"""Claude Code's configs, instructions, subagents and skills."""

from pathlib import Path

from fallbacks.formats import Format
from healthd import places
from healthd.agents.claude import main_config, own_folder
from healthd.layouts import guarding, references
from healthd.layouts.base import Layout
from healthd.layouts.declarations import McpConfig
from healthd.layouts.references import imports
from healthd.layouts.survey import Survey
from healthd.model.resource import FrontMatter, Leniency, Lock, Role, Traits

_NAME = "claude"
_MAIN = Traits(
    needs_mapping=True,
    program_written=True,
    blocks_start=True,
    busy=True,
    account_keys=("oauthAccount", "primaryApiKey", "claudeAiOauth", "mcpOAuth"),
    key_sections=guarding.sections("mcpServers", "projects", "projects.*.mcpServers"),
    disposable_keys=("cached*", "*Cache", "history", "tipsHistory", "exampleFiles", "lastModelUsage", "last*Metrics"),
    backups=(".claude/backups/.claude.json.backup*", "backups/.claude.json.backup*"),
    lock=Lock.FOLDER,
    skips_bom=True,
)
_SETTINGS = Traits(
    needs_mapping=True, key_sections=guarding.sections("hooks", "permissions", "mcpServers"), skips_bom=True
)
_SERVERS = Traits(needs_mapping=True, key_sections=guarding.sections("mcpServers"), skips_bom=True)
_LENIENCY = Leniency.PLAIN_VALUES | Leniency.HALF_QUOTED_VALUES | Leniency.REPEATED_KEYS
_SUBAGENT = Traits(front_matter=FrontMatter(("name", "description"), _LENIENCY))
_SKILL = Traits(front_matter=FrontMatter(("description",), _LENIENCY, optional=True))


def _project(survey: Survey) -> None:
    root = survey.root
    # The busy file belongs to the home. Asking the survey about it would tie this workspace to its churn.
    private = (main_config(Path(places.user_home())), Format.JSON, ("projects", str(root), "mcpServers"))
    survey.declare(McpConfig(_NAME, *private))
    if guarding.guard_config(survey, root / ".mcp.json", Format.JSON, _SERVERS):
        survey.declare(McpConfig(_NAME, root / ".mcp.json", Format.JSON, in_project=True, private=private))
    instructions = guarding.guard_instructions(survey, root, "CLAUDE.md", "CLAUDE.local.md")
    _folder(survey, root / ".claude", root)
    references.follow_imports(survey, instructions, imports.of_claude)


def _home(survey: Survey) -> None:
    config, folder = main_config(survey.root), own_folder(survey.root)
    if guarding.guard_config(survey, config, Format.JSON, _MAIN):
        survey.declare(McpConfig(_NAME, config, Format.JSON))
    if _folder(survey, folder, None):
        guarding.guard_credentials(survey, folder, ".credentials.json")


def _folder(survey: Survey, folder: Path, project: Path | None) -> bool:
    if not survey.has(folder):
        return False
    for name in ("settings.json", "settings.local.json"):
        if guarding.guard_config(survey, folder / name, Format.JSON, _SETTINGS):
            references.follow_hooks(survey, folder / name, Format.JSON, project, ["CLAUDE_PROJECT_DIR"])
    references.follow_imports(survey, guarding.guard_instructions(survey, folder, "CLAUDE.md"), imports.of_claude)
    guarding.guard_each(survey, folder / "agents", "**/*.md", Role.PERSONA, Format.FRONT_MATTER, _SUBAGENT)
    guarding.guard_skills(survey, folder / "skills", _SKILL)
    guarding.guard_each(survey, folder / "commands", "**/*.md", Role.RESOURCE, Format.TEXT)
    guarding.guard_each(survey, folder / "rules", "**/*.md", Role.RESOURCE, Format.TEXT)
    return True


LAYOUT = Layout(_NAME, _project, _home, (".mcp.json", ".claude"), ("CLAUDE.md",), home_has_markers=True)
