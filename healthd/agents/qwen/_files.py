"""What Qwen Code keeps in the home and in a project."""

from codecs import BOM_UTF8
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.formats import Format, parse
from healthd.agents.gemini.instructions import Instructions
from healthd.agents.gemini.traces import is_excluded_in
from healthd.agents.qwen import AGENT, memory_folder, own_folder, runtime_folder
from healthd.agents.qwen._sessions import TRANSCRIPT
from healthd.documents import parsed, table_at
from healthd.layouts import guarding, references
from healthd.layouts.front_matter import FrontMatter, Leniency
from healthd.layouts.keeping import SWEPT, TIDIED, WHOLE, loose
from healthd.layouts.runtime_files import Disposable, Files, OwnFolder, Transcripts
from healthd.layouts.survey import Survey, moved_to
from healthd.layouts.traces import Traces
from healthd.layouts.validators import MAPPING
from healthd.model import Content, Role, Traits, Validator
from healthd.probes.files import read_state, signature
from healthd.system import places


def _read_settings(data: bytes) -> Any:
    return parse(data.removeprefix(BOM_UTF8), Format.JSONC)


_SECTIONS = ("mcpServers", "hooks", "permissions", "modelProviders")
_OWN_SETTINGS = guarding.config_traits(_SECTIONS, blocks_start=True, reader=_read_settings)
_PROJECT_SETTINGS = guarding.config_traits(_SECTIONS, reader=_read_settings)
_SET_ASIDE = "settings.json.corrupted"
_TRUSTED_FOLDERS = guarding.config_traits((), blocks_start=True)
# What is not YAML it reads line by line.
_FRONT_MATTER = FrontMatter(("name", "description"), Leniency.LINES).traits()
_INSTRUCTIONS = Instructions(AGENT.name, ".qwen", ("QWEN.md", "QWEN.local.md", "AGENTS.md"))
_CREDENTIALS = ("oauth_creds.json", "mcp-oauth-tokens.json", ".env", "channels/weixin/account.json")
_ANYWHERE = {"agents commands rules hooks workflows output-styles *.md sandbox*": WHOLE, "extensions plans": SWEPT}
_IN_A_PROJECT = loose({**_ANYWHERE, "arena *.lock": None})
_AT_HOME = loose(
    {
        "channels": loose({"cron.json": WHOLE, "*": None}),
        "projects sessions debug ide bin updates usage todos insights file-history arena sandbox": None,
        "extension-store scratch-workspaces teams tasks installation_id tip_history.json *-perf .*": None,
        "google_account* oauth_creds.json* mcp-oauth-tokens* *oauth-tokens.json *oauth-tokens-v2.json": None,
        **_ANYWHERE,
    }
)


def declare_project(survey: Survey) -> None:
    folder = survey.root / ".qwen"
    _INSTRUCTIONS.guard(survey, survey.root, folder / "settings.json")
    survey.guard_if_present(survey.root / ".qwenignore", *WHOLE.files[:2], traits=WHOLE.files.traits)
    if survey.has(folder):
        _folder(survey, folder, _project_settings(survey, folder))
        guarding.guard_credentials(survey, folder, ".env")
        guarding.guard_own_folder(survey, folder, AGENT.title, _IN_A_PROJECT)
        _memories(survey, folder / "team-memory", folder / "memory")


def declare_home(survey: Survey) -> None:
    folder, runtime, memory = (place(survey.root) for place in (own_folder, runtime_folder, memory_folder))
    if survey.has(folder):
        _folder(survey, folder, _OWN_SETTINGS)
        channels = folder / "channels"
        of_channels = survey.files(channels, "*-credentials.json") if survey.has(channels) else []
        guarding.guard_credentials(survey, folder, *_CREDENTIALS, *map(str, of_channels))
        trusted = moved_to("QWEN_CODE_TRUSTED_FOLDERS_PATH") or folder / "trustedFolders.json"
        guarding.guard_config(survey, trusted, Format.JSONC, _TRUSTED_FOLDERS)
        guarding.guard_own_folder(survey, folder, AGENT.title, _AT_HOME)
    _memories(survey, memory / "memories")
    for project in _folders_in(survey, memory / "projects"):
        if survey.has_unwatched(f"{project}/memory"):
            guarding.guard_memory(survey, f"{project}/memory", AGENT.title)
    for project in _folders_in(survey, runtime / "tmp"):
        if survey.has_unwatched(tasks := f"{project}/scheduled_tasks.json") or survey.remembers(tasks):
            survey.guard(Path(tasks), TIDIED.role, TIDIED.format, traits=TIDIED.traits)
    for own in dict.fromkeys((folder, runtime)):
        survey.declare(OwnFolder(own))
    running = Files(folder / "sessions", "*.json")
    survey.declare(Transcripts(runtime / "projects", "*/chats/*.jsonl", TRANSCRIPT, "qwen", running))
    survey.declare(Disposable(runtime / "debug", "*.txt", "Qwen Code's debug logs"))
    survey.declare(Disposable(survey.root / ".qwen/startup-perf", "*.json", "Qwen Code's timings of its starts"))


def _folder(survey: Survey, folder: Path, traits: Traits) -> None:
    settings = folder / "settings.json"
    AGENT.guard_servers(survey, settings, _format_of(survey, settings), traits)
    survey.declare(Traces(AGENT.name, is_off=_is_off, start_limits=(("timeout", 0.001),)))
    variables = ["QWEN_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]
    references.follow_hooks(survey, settings, Format.JSONC, variables)
    _INSTRUCTIONS.guard(survey, folder, settings)
    guarding.guard_each(survey, folder / "agents", "*.md", Role.PERSONA, Format.FRONT_MATTER, _FRONT_MATTER)
    guarding.guard_skills(survey, folder / "skills", _FRONT_MATTER, AGENT.title)
    guarding.guard_each(survey, folder / "commands", "**/*.md", Role.RESOURCE, Format.TEXT)
    guarding.guard_each(survey, folder / "commands", "**/*.toml", Role.RESOURCE, Format.TOML)
    guarding.guard_each(survey, folder / "rules", "**/*.md", Role.RESOURCE, Format.TEXT)


def _format_of(survey: Survey, settings: Path) -> Format:
    """Only as JSON5 can versions be compared and merged if one has a byte order mark. The reader still judges them."""
    if not survey.follows_references or not survey.has(settings):
        return Format.JSONC
    survey.inputs.setdefault(str(settings), signature(settings))
    versions = read_state(settings).data, next(iter(survey.earlier_copies(settings)), b"")
    # As JSON5, a trailing comma would not be mended.
    has_a_mark = any(data.startswith(BOM_UTF8) for data in versions)
    return Format.JSON5 if has_a_mark and parsed(versions[0], Format.JSONC) is not None else Format.JSONC


def _project_settings(survey: Survey, folder: Path) -> Traits:
    """It sets a broken file aside, and leaves `{}`. Beside such a copy, the loss of most keys is a wipe at any size."""
    settings = folder / "settings.json"
    if not survey.exists(folder / _SET_ASIDE):
        return _PROJECT_SETTINGS
    earlier = next(filter(None, (_keys(parsed(data, Format.JSONC)) for data in survey.earlier_copies(settings))), None)
    if earlier is None:
        return replace(_PROJECT_SETTINGS, validators=(MAPPING, Validator(_unless_set_again)))
    if 2 * len(earlier - _keys(survey.document(settings, Format.JSONC))) > len(earlier):
        return replace(_PROJECT_SETTINGS, key_sections=tuple((key,) for key in sorted(earlier)))
    return _PROJECT_SETTINGS


def _keys(settings: object) -> set[str]:
    return table_at(settings).keys() - {"$version"}


def _unless_set_again(content: Content) -> str:
    if _keys(content.value):
        return ""
    return f"was reset by Qwen Code, which could not read it. To get it back, correct {_SET_ASIDE} and rename that"


def _memories(survey: Survey, *folders: Path) -> None:
    for folder in filter(survey.has, folders):
        guarding.guard_memory(survey, folder, AGENT.title)


def _folders_in(survey: Survey, folder: Path) -> list[str]:
    return survey.folders_in(folder) if survey.has(folder) else []


def _is_off(name: str, project: Path | None) -> bool:
    folders = [own_folder(Path(places.user_home())), *([project / ".qwen"] if project else [])]
    return any(is_excluded_in(folder, name) for folder in folders)
