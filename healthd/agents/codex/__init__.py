"""Codex."""

import json
import os
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.formats import Format, ParseError, parse
from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.agents.codex import acceptance
from healthd.agents.codex.places import own_folder
from healthd.agents.codex.transcripts import TRANSCRIPT
from healthd.documents import list_at
from healthd.layouts import guarding, integration, references
from healthd.layouts.commands import CommandReader
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.integration import Commands, ConfigFile, Destination, Hook, Note, OwnFile, Part, Server
from healthd.layouts.runtime_files import Disposable, Files, OwnFolder, Transcripts
from healthd.layouts.survey import Survey
from healthd.mcp_entries.shape import EntryShape
from healthd.model import Acceptance, Role, Traits
from healthd.probes.files import is_within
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
_Layered = Callable[[Any], Acceptance]
_RULES_FILE = Traits(acceptance=acceptance.RULES, blocks_start=True)
_LENIENCY = Leniency.PLAIN_VALUES | Leniency.NESTED_VALUES | Leniency.REPEATED_OTHER_KEYS
_SKILL = FrontMatter(("description",), _LENIENCY, skips_bom=False).traits()
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")
# Codex gives a server only the variables that its entry names.
_LATEST_SESSIONS = 200
_PASSED_ON = ["HEALTHD_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "CODEX_HOME"]
_RULES = """\
# A rule sees only the start of a command, so `recover --yes` is caught by asking about every `recover`,
# and about options that come before the command. The MCP tool makes the safe repairs without asking.
prefix_rule(
    pattern = [{programs}, ["recover", "restore", "trust", "accept", "-C", "--no-home"]],
    decision = "prompt",
    justification = "{why}",
)
"""


def _project(survey: Survey) -> None:
    guarding.guard_instructions(survey, survey.root, *_INSTRUCTIONS)
    _folder(survey, survey.root / ".codex", acceptance.of_project)


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    if _folder(survey, folder, None):
        _notifier(survey, folder / "config.toml")
        for path in survey.files(folder, "*.config.toml"):
            guarding.guard_config(survey, path, Format.TOML, _traits(survey, path, acceptance.of_profile))
        guarding.guard_instructions(survey, folder, *_INSTRUCTIONS)
        guarding.guard_each(survey, folder / "prompts", "*.md", Role.RESOURCE, Format.TEXT)
        guarding.guard_credentials(survey, folder, "auth.json", ".credentials.json")


def _traits(survey: Survey, config: Path, layered: _Layered | None) -> Traits:
    """A project's config and a profile are `layered` over the user's."""
    if not (survey.follows_references and survey.has(config)):
        return _CONFIG
    way, users = acceptance.CONFIG, own_folder(Path(places.user_home())) / "config.toml"
    if layered:
        way = layered(survey.document(users, Format.TOML))._replace(context=str(survey.inputs[str(users)]))
    usable = {}
    for key, path in acceptance.files_named(survey.document(config, Format.TOML), config.parent).items():
        folder, format = (
            config.parent if survey.is_at_home else survey.root,
            Format.JSON if key.endswith("_json") else Format.TEXT,
        )
        is_ours = survey.exists(config) and is_within(os.path.realpath(path), os.path.realpath(folder))
        if survey.has(path):
            # A good copy will do, since the file is restored from it.
            usable[path] = not is_ours or bool(survey.document(path, format))
            if is_ours and not path.is_dir():
                survey.guard(path, Role.RESOURCE, format, required=True, named_by=config)
    return replace(_CONFIG, acceptance=acceptance.needing_files(way, config.parent, usable))


def _notifier(survey: Survey, config: Path) -> None:
    """`notify` is a command that runs after each turn, with no shell."""
    document = survey.document(config, Format.TOML) if survey.follows_references and survey.exists(config) else None
    words = list(map(str, list_at(document, "notify")))
    for reference in CommandReader(config, None).words(words, "its notifications"):
        if reference.target.is_absolute():
            survey.declare(reference)


def _folder(survey: Survey, folder: Path, layered: _Layered | None) -> bool:
    guarding.guard_skills(survey, survey.root / ".agents/skills", _SKILL, AGENT.title)
    if not survey.has(folder):
        return False
    AGENT.guard_servers(survey, folder / "config.toml", Format.TOML, _traits(survey, folder / "config.toml", layered))
    references.follow_hooks(survey, folder / "config.toml", Format.TOML)
    guarding.guard_config(survey, folder / "hooks.json", Format.JSON, _HOOKS)
    references.follow_hooks(survey, folder / "hooks.json", Format.JSON)
    guarding.guard_skills(survey, folder / "skills", _SKILL, AGENT.title)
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


def _project_lists(home: Path) -> Iterator[ProjectList]:
    from healthd.agents._project_lists import folders_of, keys_in

    sessions = Files(own_folder(home) / "sessions", "*/*/*/rollout-*.jsonl")
    yield ProjectList(own_folder(home) / "config.toml", lambda file: keys_in(file, Format.TOML, "projects"))
    # A new session goes into the folder of its day.
    today = sessions.folder / time.strftime("%Y/%m/%d")
    yield ProjectList(today, lambda _: folders_of(sorted(sessions.find())[-_LATEST_SESSIONS:], 2**13))


AGENT = Agent(
    "codex",
    title="Codex",
    programs=("codex",),
    project_lists=_project_lists,
    project=_project,
    home=_home,
    runtime_files=_runtime_files,
    markers=(".codex",),
    weak_markers=("AGENTS.md",),
    path_variables=("CODEX_HOME",),
    variable_prefixes=("CODEX",),
    mcp=EntryShape(("mcp_servers",)),
    hooks=Hooks(("SessionStart",), ("PostToolUse",), alert_key="systemMessage"),
    integration=_integration,
)
