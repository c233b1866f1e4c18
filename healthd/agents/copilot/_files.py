"""Copilot CLI's configs, what people write for it, and its credentials.

The user's settings and servers may have comments, trailing commas and a byte order mark. All others are strict JSON.
It starts without a file that is broken, mostly in silence; only a broken `providers.json` stops it.
"""

from dataclasses import replace
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents import _loose_json
from healthd.agents.copilot import AGENT
from healthd.documents import json_in, table_at
from healthd.layouts import guarding, references
from healthd.layouts.declarations import PreciousFolder
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.keeping import WHOLE, Keep, loose
from healthd.layouts.survey import Survey, moved_to
from healthd.model import Role, Traits
from healthd.probes.files import exists


def _is_tidying(earlier: bytes, present: bytes) -> bool:
    """It drops the approvals of each folder that is gone, and a user resets those of one folder at a time."""
    was, now = (table_at(json_in(data), "locations").keys() for data in (earlier, present))
    return sum(map(exists, was - now)) <= 1


_STRICT = guarding.config_traits(("mcpServers", "lspServers", "hooks"))
_LOOSE = replace(_STRICT, reader=_loose_json.read, starts_empty=True)
_PROVIDERS = guarding.config_traits(("providers",), blocks_start=True)
_APPROVALS = guarding.config_traits((), program_written=True, excuses_loss=_is_tidying)
_SIGN_IN = Traits(secret=True, reader=_loose_json.read)
_SKILL = FrontMatter((), Leniency.NONE).traits()
_SUBAGENT = FrontMatter(("description",), Leniency.NONE).traits()
_PROJECT_FOLDERS = {
    "agents": "custom agents",
    "instructions": "instructions",
    "prompts": "prompts",
    "copilot": "settings",
    "extensions": "extensions",
}
_HOME = loose(
    {
        "agents instructions hooks extensions *.md": WHOLE,
        "skills": Keep(skills_of=AGENT.title),
        "session-state history-session-state command-history-state* logs pkg ide restart crash-context": None,
        "installed-plugins marketplace-cache plugin-data mcp-oauth-config mcp-secrets *.lock": None,
        # Any other copy of it has the sign-in too.
        "config.json*": None,
    }
)


def in_project(survey: Survey, folder: Path) -> None:
    for name in ("settings.json", "settings.local.json"):
        _with_hooks(survey, folder / "copilot" / name, Format.JSON, _STRICT)
    guarding.guard_config(survey, folder / "lsp.json", Format.JSON, _STRICT)
    # It reads this file only where there is no `.mcp.json`.
    servers = folder / "mcp.json"
    if guarding.guard_config(survey, servers, Format.JSON, _STRICT) and not survey.exists(survey.root / ".mcp.json"):
        config = AGENT.mcp_config(servers, Format.JSON, in_project=True)
        survey.declare(replace(config, table=table_of(survey.document(servers, Format.JSON))))
    # A `hooks` folder with no JSON in it holds git's hooks.
    if _anywhere(survey, folder):
        _keep(survey, folder / "hooks", "hooks")
    # Editors read these too, and ask less of their front matter.
    guarding.guard_each(survey, folder / "agents", "*.md", Role.PERSONA, Format.TEXT)
    for name, what in _PROJECT_FOLDERS.items():
        if survey.has(folder / name):
            _keep(survey, folder / name, what)


def at_home(survey: Survey, folder: Path) -> None:
    settings, servers, languages = (folder / f"{name}.json" for name in ("settings", "mcp-config", "lsp-config"))
    _with_hooks(survey, settings, _loose_json.format_of(survey, settings), _LOOSE)
    AGENT.guard_servers(survey, servers, _loose_json.format_of(survey, servers), _LOOSE)
    guarding.guard_config(survey, languages, _loose_json.format_of(survey, languages), _LOOSE)
    guarding.guard_config(survey, folder / "permissions-config.json", Format.JSON, _APPROVALS)
    providers = moved_to("COPILOT_PROVIDERS_CONFIG") or folder / "providers.json"
    guarding.guard_config(survey, providers, Format.JSON, _PROVIDERS)
    survey.guard_if_present(folder / "config.json", Role.RESOURCE, _loose_json.FORMAT, traits=_SIGN_IN)
    _anywhere(survey, folder)
    guarding.guard_each(survey, folder / "agents", "*.md", Role.PERSONA, Format.FRONT_MATTER, _SUBAGENT)
    guarding.guard_own_folder(survey, folder, AGENT.title, _HOME)


def table_of(servers: object) -> tuple[str, ...]:
    """A project's file may leave out the key above its entries."""
    keys = table_at(servers).keys() - {"$schema"}
    return () if keys and keys.isdisjoint(AGENT.mcp.table) else AGENT.mcp.table


def _anywhere(survey: Survey, folder: Path) -> bool:
    """Returns whether it has hooks."""
    guarding.guard_instructions(survey, folder, "copilot-instructions.md")
    guarding.guard_each(survey, folder / "instructions", "**/*.instructions.md", Role.RESOURCE, Format.TEXT)
    guarding.guard_skills(survey, folder / "skills", _SKILL, AGENT.title)
    hooks = survey.files(folder / "hooks", "*.json") if survey.has(folder / "hooks") else []
    for path in hooks:
        _with_hooks(survey, path, Format.JSON, _STRICT)
    return bool(hooks)


def _with_hooks(survey: Survey, path: Path, format: Format, traits: Traits) -> None:
    if guarding.guard_config(survey, path, format, traits):
        references.follow_hooks(survey, path, format, AGENT.project_variables)


def _keep(survey: Survey, folder: Path, what: str) -> None:
    survey.keep(folder, WHOLE)
    survey.declare(PreciousFolder(folder, f"Copilot's folder of {what}", f"{AGENT.title} starts without those {what}."))
