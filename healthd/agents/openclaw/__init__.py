"""OpenClaw. Its sessions are in SQLite, and are never touched."""

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.editing.paths import MISSING
from fallbacks.formats import Format
from healthd.agents.base import Agent
from healthd.agents.openclaw import acceptance, gateway, precious
from healthd.agents.openclaw.places import main_config, own_folder, own_home, profile_suffix
from healthd.documents import list_at, table_at, text_at
from healthd.layouts import Layout, guarding, integration, layers, runtime_files
from healthd.layouts.declarations import PreciousFolder, Reference
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.integration import Commands, ConfigFile, Destination, Note, Part, Server
from healthd.layouts.keeping import Keep
from healthd.layouts.survey import Survey, absolute, moved_to
from healthd.mcp_entries.shape import EntryShape
from healthd.model import BlankTemplate, Lock, Role, Traits
from healthd.probes.files import is_within

_CONFIG = guarding.config_traits(
    ("mcp.servers", "mcpServers", "hooks", "channels", "agents", "gateway", "models"),
    blocks_start=True,
    get_from="`openclaw setup`",
    lock=Lock.PID_FILE,
)
# People also set a folder aside under such a name, often because its config is broken.
_PROFILE = re.compile(r"(?i)\.openclaw(?!.*\b(?:backups?|bak|old|broken|copy)\b)(?:-[\w-]+)?")
_MOST_INCLUDED = 200
_BACKUPS = (".last-good", ".bak", ".bak.?")
_SKILL = FrontMatter(("description",), Leniency.PLAIN_VALUES | Leniency.QUOTED_DESCRIPTION).traits()
_PERSONA_FILES = ("SOUL.md", "IDENTITY.md")
# The digests are those of release 2026.9.6.
_TEMPLATES = {
    "SOUL.md": BlankTemplate(("You're not a chatbot",), ("039ddfb848102baf",)),
    "IDENTITY.md": BlankTemplate(("pick something you like",), ("49e5f699772e559d",)),
    "AGENTS.md": BlankTemplate(("AGENTS.md - Your Workspace",), ("d56936e3f8ff0ddd",)),
    "USER.md": BlankTemplate(("USER.md - User Model", "USER.md - About Your Human"), ("6082b46cd9f8383d",)),
    "MEMORY.md": BlankTemplate(),
    "TOOLS.md": BlankTemplate(),
}


def _recovery_states(home: Path) -> list[Path]:
    """The skill's installer takes OPENCLAW_HOME for the folder itself."""
    folders = filter(None, (moved_to("OPENCLAW_HOME"), own_folder(home), home / ".openclaw"))
    return [folder / "skill-state/agent-self-recovery/state.yaml" for folder in dict.fromkeys(folders)]


def _project(survey: Survey) -> None:
    if survey.has(survey.root / "SOUL.md"):
        _workspace(survey, survey.root)


def _home(survey: Survey) -> None:
    home = survey.root
    usual = [
        moved_to("OPENCLAW_WORKSPACE_DIR", own_home(home)),
        own_home(home) / f".openclaw{profile_suffix()}/workspace",
    ]
    _state_folder(survey, own_folder(home), main_config(home), filter(None, usual))
    for folder in map(Path, survey.folders_in(own_home(home), ".openclaw")):
        is_a_profile = _PROFILE.fullmatch(folder.name) and folder != own_folder(home)
        if is_a_profile and (survey.has(folder / "openclaw.json") or survey.has(folder / "workspace")):
            _state_folder(survey, folder, folder / "openclaw.json", ())


def _state_folder(survey: Survey, folder: Path, config: Path, workspaces: Iterable[Path]) -> None:
    document = None
    if survey.has(config):
        survey.declare(AGENT.mcp_config(config, Format.JSON5))
        document = _config(survey, config)
    workspaces = [*_workspaces(survey, folder, document), *workspaces]
    for workspace in filter(survey.has, dict.fromkeys(workspaces)):
        _workspace(survey, workspace)
    for name in list_at(document, "skills", "load", "extraDirs"):
        if (skills := _chosen(survey, name)) and survey.has(skills):
            survey.keep(skills, Keep(skills_of=AGENT.title))
    if not survey.has(folder):
        return
    guarding.guard_skills(survey, folder / "skills", _SKILL, AGENT.title)
    guarding.guard_credentials(survey, folder, ".env", "credentials/oauth.json")
    for path in survey.files(folder / "agents", "*/agent/auth-profiles.json"):
        guarding.guard_credentials(survey, path.parent, path.name)
    guarding.guard_own_folder(survey, folder, AGENT.title, precious.OWN_FOLDER)


def _config(survey: Survey, main: Path) -> Any:
    """Guard it, and all that it includes. Returns what they say together."""
    documents, named_by = {main: survey.document(main, Format.JSON5)}, dict[Path, Path]()
    waiting = [main] if survey.follows_references else []
    # A deleted config needs nothing, but still tells where the workspaces are.
    is_there = survey.follows_references and survey.exists(main)
    while waiting and len(documents) < _MOST_INCLUDED:
        source = waiting.pop()
        for target in layers.included_by(source, documents[source], acceptance.INCLUDE):
            if is_there:
                survey.declare(Reference(source, target, "an include, without which OpenClaw does not start"))
            if target not in documents:
                # It takes one from elsewhere only if a variable of its own allows that.
                documents[target] = None if survey.has(target) else MISSING
                if is_within(target, main.parent) and survey.has(target):
                    documents[target], named_by[target] = survey.document(target, Format.JSON5), source
                waiting.append(target)
    seen = [(survey.inputs.get(str(path)), document is MISSING) for path, document in documents.items()]
    context = str(seen) if len(documents) > 1 else ""
    whole = layers.with_includes(main, acceptance.INCLUDE, documents.get, main, documents[main]).document
    # Without a mode it still serves for `agent --local`, so that is a fault only where a gateway is installed.
    has_a_gateway = (
        "mode" not in table_at(whole, "gateway") and survey.follows_references and _has_a_gateway(survey, main)
    )
    backups = tuple(glob.escape(main.name) + suffix for suffix in _BACKUPS)
    traits = replace(
        _CONFIG, backups=backups, acceptance=acceptance.of_file(main, main, documents, context, has_a_gateway)
    )
    # The gateway does not start without it. Once its folder is gone too, OpenClaw was removed.
    survey.guard(main, Role.CONFIG, Format.JSON5, required=survey.exists(main.parent), traits=traits)
    for path, source in named_by.items():
        traits = Traits(blocks_start=True, acceptance=acceptance.of_file(path, main, documents, context, has_a_gateway))
        survey.guard(path, Role.CONFIG, Format.JSON5, required=is_there, named_by=source, traits=traits)
    return whole


def _has_a_gateway(survey: Survey, main: Path) -> bool:
    found = gateway.GATEWAYS.find(survey.root, False)
    units = [one.unit.file for one in found if one.unit and one.config == main]
    return any("--allow-unconfigured" not in survey.text(unit) for unit in units)


def _workspaces(survey: Survey, folder: Path, config: Any) -> list[Path]:
    entries = [*list_at(config, "agents", "list"), *table_at(config, "agents", "entries").values()]
    default = _chosen(survey, text_at(config, "agents", "defaults", "workspace"))
    named = [default, *(_chosen(survey, text_at(entry, "workspace")) for entry in entries)]
    ids = [*table_at(config, "agents", "entries"), *(text_at(entry, "id") for entry in entries)]
    named += [default / name for name in ids if default and re.fullmatch(r"[\w-]+", name)]
    usual = survey.folders_in(folder, "workspace") if survey.has(folder) else []
    return [*filter(None, named), *(Path(one) for one in usual if not one.endswith("/workspace-attestations"))]


def _chosen(survey: Survey, name: Any) -> Path | None:
    is_a_path = isinstance(name, str) and name.strip().startswith(("/", "~")) and "\0" not in name
    return absolute(name.strip(), own_home(survey.root)) if is_a_path else None


def _workspace(survey: Survey, folder: Path) -> None:
    for name, template in _TEMPLATES.items():
        role = Role.PERSONA if name in _PERSONA_FILES else Role.RESOURCE
        traits = Traits(blank_template=template, is_identity=name != "TOOLS.md", is_tidied=name == "TOOLS.md")
        survey.guard_if_present(folder / name, role, Format.TEXT, traits=traits)
    guarding.guard_skills(survey, folder / "skills", _SKILL, AGENT.title)
    if survey.has(folder / "memory"):
        guarding.guard_memory(survey, folder / "memory", AGENT.title, precious.MEMORY)
    if folder == survey.root:
        survey.keep(folder, precious.SHARED_WORKSPACE)
    else:
        survey.keep(folder, precious.WORKSPACE)
        impact = "Its agent no longer knows who it is, or what it remembered."
        survey.declare(PreciousFolder(folder, "OpenClaw's workspace", impact))


def _self_recovery(survey: Survey) -> None:
    for path in _recovery_states(survey.root):
        survey.guard_if_present(path, Role.STATE)


def _runtime_files(survey: Survey) -> None:
    folder, lock = own_folder(survey.root), Path(f"{main_config(survey.root)}.lock")
    survey.declare(runtime_files.OwnFolder(folder))
    survey.declare(runtime_files.Disposable(folder / "logs", "*.log", "OpenClaw's logs"))
    survey.declare(runtime_files.Locks(folder / "agents", "*/sessions/*.lock"))
    # Asking makes the daemon look again when it appears.
    if survey.exists(lock.parent) and survey.exists(lock):
        survey.declare(runtime_files.Lock(lock))


def _integration(to: Destination) -> Iterator[Part]:
    yield Commands(
        (to.root if to.in_project else own_folder(to.root)) / "skills", "{name}/SKILL.md", integration.SKILL_FORM
    )
    if to.in_project:
        yield Note("OpenClaw takes MCP servers only from its own config: leave out --project to add that entry.")
    else:
        entry = {"command": to.program, "args": ["mcp"], **to.env}
        yield Server(ConfigFile(main_config(to.root), Format.JSON5), AGENT.mcp, entry)
    # Its hooks are code inside the gateway, and naming one in the config can switch the user's others off.
    yield Note(
        "OpenClaw has no command hooks, and no rule that asks about one command. "
        "To be asked before `recover --yes`, `restore`, `trust` and `accept`, keep healthd off its exec allowlist."
    )


AGENT = Agent(
    "openclaw",
    title="OpenClaw",
    programs=("openclaw",),
    project=_project,
    home=_home,
    runtime_files=_runtime_files,
    recovery_states=_recovery_states,
    weak_markers=("SOUL.md",),
    precedence=40,  # Before the agents that know AGENTS.md as plain instructions.
    path_variables=("OPENCLAW_CONFIG_PATH", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_WORKSPACE_DIR"),
    name_variables=("OPENCLAW_PROFILE",),
    mcp=EntryShape(("mcp", "servers")),
    integration=_integration,
)
# Reports list the skill's file with those of the other error-recovery protocols.
SELF_RECOVERY = Layout("protocols", home=_self_recovery, precedence=45)
