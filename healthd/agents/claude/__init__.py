"""Claude Code."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.base import Agent, Hooks, ProjectList
from healthd.agents.claude import acceptance
from healthd.agents.claude.places import main_config, own_folder, plugins_folder
from healthd.agents.claude.transcripts import TRANSCRIPT
from healthd.layouts import guarding, references, runtime_files
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.integration import Commands, ConfigFile, Destination, Hook, Note, Part, Rule, Server
from healthd.layouts.runtime_files import Disposable, Files, OwnFolder, Transcripts
from healthd.layouts.survey import Survey, absolute
from healthd.model import Lock, Role
from healthd.probes.files import is_within
from healthd.system import places

_MAIN = guarding.config_traits(
    ("mcpServers", "projects", "projects.*.mcpServers"),
    program_written=True,
    blocks_start=True,
    busy=True,
    account_keys=("oauthAccount", "primaryApiKey", "claudeAiOauth", "mcpOAuth"),
    disposable_keys=("cached*", "*Cache", "history", "tipsHistory", "exampleFiles", "lastModelUsage", "last*Metrics"),
    backups=(".claude/backups/.claude.json.backup*", "backups/.claude.json.backup*"),
    lock=Lock.FOLDER,
    skips_bom=True,
    acceptance=acceptance.MAIN,
)
_SETTINGS = guarding.config_traits(
    ("hooks", "permissions", "mcpServers"), skips_bom=True, acceptance=acceptance.SETTINGS
)
_SERVERS = guarding.config_traits(("mcpServers",), skips_bom=True, acceptance=acceptance.SERVERS)
_REGISTRY = guarding.config_traits((), program_written=True, shrinks=True)
_LENIENCY = Leniency.PLAIN_VALUES | Leniency.HALF_QUOTED_VALUES | Leniency.REPEATED_KEYS
_SUBAGENT = FrontMatter(("name", "description"), _LENIENCY).traits()
_SKILL = FrontMatter(("description",), _LENIENCY, optional=True).traits()
_IMPORT = re.compile(r"(?<!\S)@((?:[^\s\\\0]|\\ ){1,500})(?!\S)")
# The wildcards catch a full path to the program, and options in any order.
_ASK = (
    "healthd recover --yes:*",
    "healthd trust:*",
    "healthd accept:*",
    "*healthd *--yes*",
    "*healthd * -y*",
    "*healthd *trust*",
    "*healthd *accept*",
    "*healthd *restore *",
    "*healthd *end-orphans*",
    "*healthd *keep-sessions*",
)


def _project(survey: Survey) -> None:
    root = survey.root
    # The busy file belongs to the home. Asking the survey about it would tie this workspace to its churn.
    main = AGENT.mcp_config(main_config(Path(places.user_home())), Format.JSON)
    private = replace(main, table=("projects", str(root), "mcpServers"))
    survey.declare(private)
    if guarding.guard_config(survey, root / ".mcp.json", Format.JSON, _SERVERS):
        survey.declare(replace(main, path=root / ".mcp.json", in_project=True, private=private))
    instructions = guarding.guard_instructions(survey, root, "CLAUDE.md", "CLAUDE.local.md")
    _folder(survey, root / ".claude")
    references.follow_imports(survey, instructions, _imports)


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    AGENT.guard_servers(survey, main_config(survey.root), Format.JSON, _MAIN)
    if _folder(survey, folder):
        guarding.guard_credentials(survey, folder, ".credentials.json")
        plugins = plugins_folder(survey.root)
        for name, way in acceptance.PLUGIN_REGISTRIES.items() if survey.has(plugins) else ():
            guarding.guard_config(survey, plugins / name, Format.JSON, replace(_REGISTRY, acceptance=way))


def _folder(survey: Survey, folder: Path) -> bool:
    if not survey.has(folder):
        return False
    for name in ("settings.json", "settings.local.json"):
        if guarding.guard_config(survey, folder / name, Format.JSON, _SETTINGS):
            references.follow_hooks(survey, folder / name, Format.JSON, AGENT.project_variables)
    references.follow_imports(survey, guarding.guard_instructions(survey, folder, "CLAUDE.md"), _imports)
    guarding.guard_each(survey, folder / "agents", "**/*.md", Role.PERSONA, Format.FRONT_MATTER, _SUBAGENT)
    guarding.guard_skills(survey, folder / "skills", _SKILL, AGENT.title)
    guarding.guard_each(survey, folder / "commands", "**/*.md", Role.RESOURCE, Format.TEXT)
    guarding.guard_each(survey, folder / "rules", "**/*.md", Role.RESOURCE, Format.TEXT)
    return True


def _imports(survey: Survey, source: Path) -> Iterator[Path]:
    text = survey.text(source)
    for written in dict.fromkeys(_IMPORT.findall(references.without_code(text)) if "@" in text else ()):
        name = written.partition("#")[0].rstrip(references.PUNCTUATION).replace("\\ ", " ")
        if references.is_path(name):
            target = absolute(name if name.startswith("~/") else str(source.parent / name))
            # `@/` is also what bundlers call a project's source folder.
            if not name.startswith("/") or any(is_within(target, one) for one in (survey.root, places.user_home())):
                yield target


def _runtime_files(survey: Survey) -> None:
    folder = own_folder(survey.root)
    sessions = Files(folder / "sessions", "*.json")
    survey.declare(OwnFolder(folder))
    survey.declare(OwnFolder(folder / "projects"))
    survey.declare(runtime_files.Lock(Path(f"{main_config(survey.root)}.lock")))
    survey.declare(Transcripts(folder / "projects", "*/*.jsonl", TRANSCRIPT, "claude", sessions))
    for pattern in ("*.txt", "*.log"):
        survey.declare(Disposable(folder / "debug", pattern, "Claude Code's debug logs"))


def _integration(to: Destination) -> Iterator[Part]:
    folder = to.root / ".claude" if to.in_project else own_folder(to.root)
    settings = ConfigFile(folder / "settings.json")
    servers = ConfigFile(to.root / ".mcp.json" if to.in_project else main_config(to.root))
    yield Commands(folder / "commands", "{name}.md", "---\ndescription: $summary\n---\n\n$steps\n")
    for event in AGENT.hooks.events:
        yield Hook(settings, event, {"type": "command", "command": to.hook, "timeout": 10}, {})
    for pattern in _ASK:
        yield Rule(settings, ("permissions", "ask"), f"Bash({pattern})")
    yield Server(servers, AGENT.mcp, {"type": "stdio", "command": to.program, "args": ["mcp"]})
    if to.in_project and (to.root / ".github/mcp.json").is_file() and not servers.path.exists():
        yield Note("Copilot CLI reads .mcp.json in place of .github/mcp.json, so copy the servers that it needs there.")


def _project_lists(home: Path) -> Iterator[ProjectList]:
    from healthd.agents._project_lists import folders_of, keys_in

    def of_sessions(projects: Path) -> Iterator[str]:
        for folder in projects.iterdir():
            yield from itertools.islice(folders_of(Files(folder, "*.jsonl").find(), 2**18), 1)

    yield ProjectList(main_config(home), lambda file: keys_in(file, Format.JSON, "projects"))
    yield ProjectList(own_folder(home) / "projects", of_sessions)


AGENT = Agent(
    "claude",
    title="Claude Code",
    programs=("claude",),
    project_lists=_project_lists,
    project=_project,
    home=_home,
    runtime_files=_runtime_files,
    markers=(".mcp.json", ".claude"),
    weak_markers=("CLAUDE.md",),
    path_variables=("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PLUGIN_CACHE_DIR"),
    variable_prefixes=("CLAUDE",),
    project_variables=("CLAUDE_PROJECT_DIR",),
    hooks=Hooks(("SessionStart",), ("PostToolUse", "PostToolUseFailure"), alert_key="systemMessage"),
    integration=_integration,
)
