"""OpenCode's configs, what people write for it, and its credentials."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.formats import Format, ParseError
from healthd.agents import _loose_json
from healthd.agents.opencode import AGENT, CONFIGS, config_folder, data_folder
from healthd.documents import table_at
from healthd.layouts import guarding
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.keeping import WHOLE, Keep, loose
from healthd.layouts.survey import Survey, moved_to
from healthd.model import Acceptance, Role

_BARE_VARIABLE = rb"(?s)(?P<kept>%s)|\{(?:env|file):[^{}\n\"]++\}" % _loose_json.STRING_OR_COMMENT


def _read_config(data: bytes) -> Any:
    """It puts in `{env:NAME}` and `{file:PATH}` before it parses, so they may stand outside a string."""
    try:
        return _loose_json.read(data)
    except ParseError:
        return _loose_json.read(re.sub(_BARE_VARIABLE, lambda found: found["kept"] or b'"{env:_}"', data))


_TUI = guarding.config_traits(("keybinds",), reader=_read_config, starts_empty=True)
_CONFIG = guarding.config_traits(
    ("mcp", "provider", "permission", "agent"),
    starts_empty=True,
    reader=_read_config,
    blocks_start=True,
    acceptance=Acceptance(AGENT.title, Path(__file__).with_name("config.toml")),
)
_SKILL = FrontMatter((), Leniency.PLAIN_VALUES | Leniency.HALF_QUOTED_VALUES, optional=True).traits()
_FOLDER = loose(
    {
        "agent agents command commands mode modes plugin plugins tool tools theme themes *.md": WHOLE,
        "skill skills": Keep(skills_of=AGENT.title),
        # Its installer puts the program in `bin`, and each start writes the others again.
        "bin node_modules .gitignore package-lock.json bun.lock": None,
        # Plugins keep their sign-ins here.
        "service.json* auth.json* *accounts.json *auth.json": None,
    }
)


def in_project(survey: Survey) -> None:
    _configs(survey, survey.root)
    _folder(survey, survey.root / ".opencode")


def at_home(survey: Survey) -> None:
    own = config_folder(survey.root)
    _config(survey, own / "config.json")
    for folder in dict.fromkeys(filter(None, (own, moved_to("OPENCODE_CONFIG_DIR"), survey.root / ".opencode"))):
        _folder(survey, folder)
    if path := moved_to("OPENCODE_CONFIG"):
        _config(survey, path)
    if path := moved_to("OPENCODE_TUI_CONFIG"):
        guarding.guard_config(survey, path, _loose_json.format_of(survey, path), _TUI)
    guarding.guard_credentials(survey, own, "service.json")
    guarding.guard_credentials(survey, data_folder(survey.root), "auth.json", "mcp-auth.json", "account.json")


def _folder(survey: Survey, folder: Path) -> None:
    if not survey.has(folder):
        return
    _configs(survey, folder)
    guarding.guard_instructions(survey, folder, "AGENTS.md")
    # It loads agents and commands whatever slips their front matter has, so they are judged as text.
    for ending in ("", "s"):
        guarding.guard_each(survey, folder / f"agent{ending}", "**/*.md", Role.PERSONA, Format.TEXT)
        guarding.guard_each(survey, folder / f"command{ending}", "**/*.md", Role.RESOURCE, Format.TEXT)
        guarding.guard_skills(survey, folder / f"skill{ending}", _SKILL, AGENT.title)
    guarding.guard_own_folder(survey, folder, AGENT.title, _FOLDER)


def _configs(survey: Survey, folder: Path) -> None:
    for name in CONFIGS:
        _config(survey, folder / name)
    for name in ("tui.json", "tui.jsonc"):
        guarding.guard_config(survey, folder / name, _loose_json.format_of(survey, folder / name), _TUI)


def _config(survey: Survey, path: Path) -> None:
    if guarding.guard_config(survey, path, _loose_json.format_of(survey, path), _CONFIG):
        config = AGENT.mcp_config(path, _loose_json.FORMAT, in_project=not survey.is_at_home)
        survey.declare(config)
        # Version 2 nests the entries once more.
        if survey.follows_references and table_at(survey.document(path, config.format), "mcp", "servers"):
            survey.declare(replace(config, table=("mcp", "servers")))
