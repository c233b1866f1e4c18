"""Claude Code's configs, instructions, subagents and skills."""

from pathlib import Path

from fallbacks.formats import Format
from healthd import places
from healthd.layouts.base import agents, imports, references
from healthd.layouts.base.declarations import McpConfig
from healthd.layouts.base.survey import Layout, Survey
from healthd.layouts.claude import main_config, own_folder
from healthd.model.resource import FrontMatter, Leniency, Lock, Role, Traits

_NAME = "claude"
_MAIN = Traits(
    needs_mapping=True,
    program_written=True,
    blocks_start=True,
    busy=True,
    account_keys=("oauthAccount", "primaryApiKey", "claudeAiOauth", "mcpOAuth"),
    key_sections=agents.sections("mcpServers", "projects", "projects.*.mcpServers"),
    disposable_keys=("cached*", "*Cache", "history", "tipsHistory", "exampleFiles", "lastModelUsage", "last*Metrics"),
    backups=(".claude/backups/.claude.json.backup*", "backups/.claude.json.backup*"),
    lock=Lock.FOLDER,
    skips_bom=True,
)
_SETTINGS = Traits(
    needs_mapping=True, key_sections=agents.sections("hooks", "permissions", "mcpServers"), skips_bom=True
)
_SERVERS = Traits(needs_mapping=True, key_sections=agents.sections("mcpServers"), skips_bom=True)
_LENIENCY = Leniency.PLAIN_VALUES | Leniency.HALF_QUOTED_VALUES | Leniency.REPEATED_KEYS
_SUBAGENT = Traits(front_matter=FrontMatter(("name", "description"), _LENIENCY))
_SKILL = Traits(front_matter=FrontMatter(("description",), _LENIENCY, optional=True))


def _project(survey: Survey) -> None:
    root = survey.root
    # The busy file belongs to the home. Asking the survey about it would tie this workspace to its churn.
    private = (main_config(Path(places.user_home())), Format.JSON, ("projects", str(root), "mcpServers"))
    survey.declare(McpConfig(_NAME, *private))
    if agents.guard_config(survey, root / ".mcp.json", Format.JSON, _SERVERS):
        survey.declare(McpConfig(_NAME, root / ".mcp.json", Format.JSON, in_project=True, private=private))
    instructions = agents.guard_instructions(survey, root, "CLAUDE.md", "CLAUDE.local.md")
    _folder(survey, root / ".claude", root)
    references.follow_imports(survey, instructions, imports.of_claude)


def _home(survey: Survey) -> None:
    config, folder = main_config(survey.root), own_folder(survey.root)
    if agents.guard_config(survey, config, Format.JSON, _MAIN):
        survey.declare(McpConfig(_NAME, config, Format.JSON))
    if _folder(survey, folder, None):
        agents.guard_credentials(survey, folder, ".credentials.json")


def _folder(survey: Survey, folder: Path, project: Path | None) -> bool:
    if not survey.has(folder):
        return False
    for name in ("settings.json", "settings.local.json"):
        if agents.guard_config(survey, folder / name, Format.JSON, _SETTINGS):
            references.follow_hooks(survey, folder / name, Format.JSON, project, ["CLAUDE_PROJECT_DIR"])
    references.follow_imports(survey, agents.guard_instructions(survey, folder, "CLAUDE.md"), imports.of_claude)
    agents.guard_each(survey, folder / "agents", "**/*.md", Role.PERSONA, Format.FRONT_MATTER, _SUBAGENT)
    agents.guard_skills(survey, folder / "skills", _SKILL)
    agents.guard_each(survey, folder / "commands", "**/*.md", Role.RESOURCE, Format.TEXT)
    agents.guard_each(survey, folder / "rules", "**/*.md", Role.RESOURCE, Format.TEXT)
    return True


LAYOUT = Layout(_NAME, _project, _home, (".mcp.json", ".claude"), ("CLAUDE.md",), home_has_markers=True)
