"""Gemini CLI."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.agents.gemini import acceptance
from healthd.agents.gemini.instructions import Instructions
from healthd.agents.gemini.places import own_folder
from healthd.layouts import guarding, integration, references
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.integration import Commands, ConfigFile, Destination, Hook, OwnFile, Part, Server
from healthd.layouts.runtime_files import OwnFolder
from healthd.layouts.survey import Survey, moved_to
from healthd.model import Role, Traits

_SETTINGS = guarding.config_traits(
    ("mcpServers", "hooks", "permissions"), blocks_start=True, acceptance=acceptance.SETTINGS
)
_TRUSTED_FOLDERS = guarding.config_traits((), blocks_start=True, acceptance=acceptance.TRUSTED_FOLDERS)
_POLICIES = Traits(acceptance=acceptance.POLICY)
_EXTENSION = guarding.config_traits((), acceptance=acceptance.EXTENSION, shrinks=True, is_tidied=True)
_CARDS = ("agent_card_url", "agent_card_json")
_SUBAGENT = replace(
    FrontMatter(("name", "description"), Leniency.NONE, remote_keys=_CARDS).traits(), acceptance=acceptance.SUBAGENT
)
_SKILL = FrontMatter(("name", "description"), Leniency.LINES).traits()
_INSTRUCTIONS = Instructions("gemini", ".gemini", ("GEMINI.md",))
_POLICY = f"""\
# {integration.ASKING}
[[rule]]
toolName = "run_shell_command"
commandRegex = '.*{integration.NEEDS_CONSENT}'
decision = "ask_user"
priority = 999
"""


def _project(survey: Survey) -> None:
    _folder(survey, survey.root / ".gemini")
    _INSTRUCTIONS.guard(survey, survey.root, survey.root / ".gemini/settings.json")


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    if _folder(survey, folder):
        guarding.guard_credentials(survey, folder, "oauth_creds.json", "mcp-oauth-tokens.json", ".env")
        trusted = moved_to("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or folder / "trustedFolders.json"
        guarding.guard_config(survey, trusted, Format.JSONC, _TRUSTED_FOLDERS)
        guarding.guard_each(survey, folder / "policies", "*.toml", Role.CONFIG, Format.TOML, _POLICIES)
        guarding.guard_each(
            survey, folder / "extensions", "*/gemini-extension.json", Role.CONFIG, Format.JSON, _EXTENSION
        )


def _folder(survey: Survey, folder: Path) -> bool:
    if not survey.has(folder):
        return False
    settings = folder / "settings.json"
    AGENT.guard_servers(survey, settings, Format.JSONC, _SETTINGS)
    references.follow_hooks(survey, settings, Format.JSONC, ["GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"])
    _INSTRUCTIONS.guard(survey, folder, settings)
    guarding.guard_each(survey, folder / "agents", "*.md", Role.PERSONA, Format.FRONT_MATTER, _SUBAGENT)
    guarding.guard_skills(survey, folder / "skills", _SKILL, AGENT.title)
    guarding.guard_each(survey, folder / "commands", "**/*.toml", Role.RESOURCE, Format.TOML)
    return True


def _integration(to: Destination) -> Iterator[Part]:
    folder = to.root / ".gemini" if to.in_project else own_folder(to.root)
    settings = ConfigFile(folder / "settings.json", Format.JSONC)
    yield Commands(folder / "commands", "{name}.toml", 'description = $summary\nprompt = """\n$escaped_steps\n"""\n')
    for event in AGENT.hooks.events:
        yield Hook(settings, event, {"name": "healthd", "type": "command", "command": to.hook, "timeout": 10_000}, {})
    if to.in_project:
        # It does not read a project's policies, and a hook that answers "ask" hangs a headless run.
        reason = f"{integration.ASKING} Ask the user to run this command."
        asking = integration.asking_command({"decision": "deny", "reason": reason})
        handler = {"name": "healthd-consent", "type": "command", "command": asking}
        yield Hook(settings, "BeforeTool", handler, {"matcher": "run_shell_command"})
    else:
        yield OwnFile(folder / "policies/healthd.toml", _POLICY)
    # A prompt and a command of one name would both be renamed, which leaves no /diagnose.
    yield Server(settings, AGENT.mcp, {"command": to.program, "args": ["mcp"], "env": {integration.NO_PROMPTS: "1"}})


def _project_lists(home: Path) -> Iterator[ProjectList]:
    from healthd.agents._project_lists import keys_in

    trusted = moved_to("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or own_folder(home) / "trustedFolders.json"
    yield ProjectList(own_folder(home) / "projects.json", lambda file: keys_in(file, Format.JSON, "projects"))
    yield ProjectList(trusted, lambda file: keys_in(file, Format.JSONC))


AGENT = Agent(
    "gemini",
    title="Gemini CLI",
    programs=("gemini",),
    project_lists=_project_lists,
    project=_project,
    home=_home,
    runtime_files=lambda survey: survey.declare(OwnFolder(own_folder(survey.root))),
    markers=(".gemini",),
    weak_markers=("GEMINI.md",),
    path_variables=("GEMINI_CLI_HOME", "GEMINI_CLI_TRUSTED_FOLDERS_PATH"),
    variable_prefixes=("GEMINI",),
    hooks=Hooks(("SessionStart",), ("AfterTool",), alert_key="systemMessage"),
    integration=_integration,
)
