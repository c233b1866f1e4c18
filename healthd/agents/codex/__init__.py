"""Codex."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.formats import Format, ParseError, parse
from healthd.agents.base import Agent, Hooks
from healthd.agents.codex import acceptance
from healthd.agents.codex.places import own_folder
from healthd.agents.codex.transcripts import TRANSCRIPT
from healthd.documents import list_at, text_at
from healthd.layouts import guarding, integration, references
from healthd.layouts.commands import CommandReader
from healthd.layouts.declarations import Reference
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.integration import Commands, ConfigFile, Destination, Hook, Note, OwnFile, Part, Server
from healthd.layouts.runtime_files import Disposable, OwnFolder, Transcripts
from healthd.layouts.survey import Survey, absolute
from healthd.mcp_entries.shape import EntryShape
from healthd.model import Role, Traits
from healthd.system import places


def _read_toml_1_1(data: bytes) -> Any:
    """It also takes what TOML 1.1 added, such as an inline table over several lines."""
    try:
        return parse(data, Format.TOML)
    except ParseError as error:
        import tomlkit

        if b"\0" in data or data.startswith(BOM_UTF8):
            raise
        try:
            return tomlkit.parse(data.decode()).unwrap()
        except (tomlkit.exceptions.TOMLKitError, ValueError, RecursionError):
            raise error from None


_CONFIG = guarding.config_traits(
    ("mcp_servers", "hooks", "permissions"),
    validators=(),
    reader=_read_toml_1_1,
    blocks_start=True,
    skips_bom=True,
    acceptance=acceptance.CONFIG,
)
_HOOKS = guarding.config_traits(("hooks",), acceptance=acceptance.HOOKS)
_RULES_FILE = Traits(acceptance=acceptance.RULES, blocks_start=True)
_LENIENCY = Leniency.PLAIN_VALUES | Leniency.NESTED_VALUES | Leniency.REPEATED_OTHER_KEYS
_SKILL = FrontMatter(("description",), _LENIENCY, skips_bom=False).traits()
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")
# Codex gives a server only the variables that its entry names.
_PASSED_ON = ["HEALTHD_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "CODEX_HOME"]
_RULES = """\
# A rule sees only the start of a command, so `recover --yes` is caught by asking about every `recover`,
# and about options that come before the command. The MCP tool makes the safe repairs without asking.
prefix_rule(
    pattern = [{programs}, ["recover", "trust", "accept", "-C", "--no-home"]],
    decision = "prompt",
    justification = "{why}",
)
"""


def _project(survey: Survey) -> None:
    guarding.guard_instructions(survey, survey.root, *_INSTRUCTIONS)
    config = survey.root / ".codex/config.toml"
    users = _users_config(survey) if survey.has(config.parent) and survey.has(config) else (None, "")
    _folder(survey, config.parent, replace(_CONFIG, acceptance=acceptance.of_project(*users)))


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    if _folder(survey, folder, _CONFIG):
        _named_files(survey, folder / "config.toml")
        if profiles := survey.files(folder, "*.config.toml"):
            traits = replace(_CONFIG, acceptance=acceptance.of_profile(*_users_config(survey)))
            for path in profiles:
                guarding.guard_config(survey, path, Format.TOML, traits)
        guarding.guard_instructions(survey, folder, *_INSTRUCTIONS)
        guarding.guard_each(survey, folder / "prompts", "*.md", Role.RESOURCE, Format.TEXT)
        guarding.guard_credentials(survey, folder, "auth.json", ".credentials.json")


def _users_config(survey: Survey) -> tuple[Any, str]:
    """What a project's config and a profile are laid over, and what tells one version of it from the next."""
    config = own_folder(Path(places.user_home())) / "config.toml"
    document = survey.document(config, Format.TOML) if survey.follows_references else None
    return document, str(survey.inputs.get(str(config)))


def _named_files(survey: Survey, config: Path) -> None:
    """`notify` is a command that runs after each turn, with no shell."""
    document = survey.document(config, Format.TOML) if survey.follows_references and survey.exists(config) else None
    words = list(map(str, list_at(document, "notify")))
    for reference in CommandReader(config, None).words(words, "its notifications"):
        if reference.target.is_absolute():
            survey.declare(reference)
    for key in acceptance.NAMED_FILES:
        if name := text_at(document, key):
            target = absolute(name if name.startswith("~") else str(config.parent / name))
            survey.declare(Reference(config, target, f"`{key}`, without which Codex does not start"))


def _folder(survey: Survey, folder: Path, config: Traits) -> bool:
    guarding.guard_skills(survey, survey.root / ".agents/skills", _SKILL)
    if not survey.has(folder):
        return False
    AGENT.guard_servers(survey, folder / "config.toml", Format.TOML, config)
    references.follow_hooks(survey, folder / "config.toml", Format.TOML)
    guarding.guard_config(survey, folder / "hooks.json", Format.JSON, _HOOKS)
    references.follow_hooks(survey, folder / "hooks.json", Format.JSON)
    guarding.guard_skills(survey, folder / "skills", _SKILL)
    for path in survey.files(folder / "rules", "*.rules") if survey.has(folder / "rules") else ():
        survey.guard(path, Role.CONFIG, Format.TEXT, traits=_RULES_FILE)
    return True


def _runtime_files(survey: Survey) -> None:
    folder = own_folder(survey.root)
    survey.declare(OwnFolder(folder))
    survey.declare(Transcripts(folder / "sessions", "**/rollout-*.jsonl", TRANSCRIPT, "codex"))
    survey.declare(Disposable(folder / "log", "*.log", "Codex's logs"))


def _integration(to: Destination) -> Iterator[Part]:
    folder = to.root / ".codex" if to.in_project else own_folder(to.root)
    yield Commands(folder / "skills", "{name}/SKILL.md", integration.SKILL_FORM)
    for event in AGENT.hooks.events:
        yield Hook(ConfigFile(folder / "hooks.json"), event, {"type": "command", "command": to.hook, "timeout": 10}, {})
    programs = json.dumps(list(dict.fromkeys(["healthd", to.program, to.in_shell])), ensure_ascii=False)
    yield OwnFile(folder / "rules/healthd.rules", _RULES.format(programs=programs, why=integration.ASKING))
    entry = {"command": to.program, "args": ["mcp"], "env_vars": _PASSED_ON}
    yield Server(ConfigFile(folder / "config.toml", Format.TOML), AGENT.mcp, entry)
    yield Note("Codex has skills in place of slash commands: type $diagnose, $recover or $fallback.")
    yield Note("Codex runs a new hook only once you have approved it, with /hooks.")


AGENT = Agent(
    "codex",
    title="Codex",
    project=_project,
    home=_home,
    runtime_files=_runtime_files,
    markers=(".codex",),
    weak_markers=("AGENTS.md",),
    path_variables=("CODEX_HOME",),
    variable_prefixes=("CODEX",),
    mcp=EntryShape(("mcp_servers",)),
    hooks=Hooks(("SessionStart",), ("PostToolUse",)),
    integration=_integration,
)
