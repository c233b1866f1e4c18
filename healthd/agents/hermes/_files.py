"""What Hermes keeps in each profile, and in a project.

Its locks are the kernel's, so their files prove nothing. It reads any front matter, so no skill is judged.
"""

import functools
import re
from dataclasses import replace
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.hermes import AGENT, INSTRUCTIONS, _repeats, own_folder
from healthd.agents.hermes._limits import cuts
from healthd.layouts import guarding, references
from healthd.layouts.databases import Databases, Owner
from healthd.layouts.keeping import SWEPT, TIDIED, WHOLE, Keep, Kind, loose
from healthd.layouts.load_limits import LoadLimit
from healthd.layouts.runtime_files import Disposable, OwnFolder, Pile
from healthd.layouts.survey import Survey
from healthd.layouts.traces import Traces
from healthd.layouts.validators import MAPPING
from healthd.model import BlankTemplate, Content, Role, Traits, Validator
from healthd.system import places


def _unless_settings(content: Content) -> str:
    """A file of comments alone is fine. A tag is not, though YAML allows it."""
    if re.search(rb"(?m)^[^#\n]*[:-] +!", content.data):
        import yaml

        try:
            yaml.safe_load(content.data)
        except (yaml.YAMLError, ValueError):
            return "has a value that starts with `!` and lacks quotes, so Hermes runs on its defaults"
    return "" if content.value is None else MAPPING.fault(content)


def _unless_jobs(content: Content) -> str:
    return "" if isinstance(content.value, dict | list) else "holds no list of jobs"


_CONFIG = guarding.config_traits(
    ("model", "mcp_servers", "hooks", "providers", "custom_providers", "platforms"),
    (Validator(_unless_settings),),
    reader=_repeats.read,
)
# It writes this template whenever the file is missing.
_TEMPLATE = BlankTemplate(("AI assistant created by Nous Research",), ("29993087d2d7a0fb",))
_SOUL = Traits(blank_template=_TEMPLATE, is_identity=True)
_JOBS = Traits((Validator(_unless_jobs, refuses_blank=True),), program_written=True, shrinks=True, skips_bom=True)
_CREDENTIALS = (".env", "auth.json", ".anthropic_oauth.json", "slack_tokens.json")
_ENTRIES = Keep(Kind(Role.RESOURCE, Format.TEXT, replace(guarding.IDENTITY, entry_separator="§".encode())))
_MEMORY = guarding.memory({"MEMORY.md": _ENTRIES, "USER.md": _ENTRIES})
# Skills lie at any depth. Its curator moves idle ones into `.archive`.
_SKILLS = Keep(inside={".archive": Keep(TIDIED), ".*": None}, skills_of=AGENT.title)
# A pending request holds the code that lets a stranger in.
_PAIRING = loose({"*pending.json _*": None})
_PROFILE = loose(
    {
        "skills": _SKILLS,
        "hooks scripts skins skill-bundles *.md": WHOLE,
        "plans plugins": SWEPT,
        "pairing": _PAIRING,
        "platforms": loose({"pairing": _PAIRING, "*": None}),
        "cron profiles mcp-tokens whatsapp home": None,
        "hermes-agent node bin lsp mcp-installs optional-skills optional-mcps": None,
        "sessions checkpoints backups state-snapshots state sandboxes workspace kanban gateway pending": None,
        "images pastes spawn-trees moa-traces chrome-debug browser_* disk-cleanup": None,
        "gateway_state.json processes.json channel_directory.json state.db* .*": None,
        # These memory plugins keep their API keys there.
        "honcho.json mem0.json hindsight byterover": None,
        # It sets a broken sign-in aside as `auth.json.corrupt`.
        "auth.json* slack_tokens.json*": None,
    }
)
_OWNER = Owner(AGENT.title, program=r"hermes(-agent|-acp)?|hermes_cli[./]main(\.py)?", variables=("HERMES_HOME",))
_DATABASES = (
    *("state.db", "kanban.db", "kanban/boards/*/kanban.db", "projects.db", "memory_store.db", "response_store.db"),
    "cron/executions.db",
)


def declare_project(survey: Survey) -> None:
    if found := guarding.guard_instructions(survey, survey.root, *INSTRUCTIONS):
        # It loads only the first.
        _limit(survey, own_folder(Path(places.user_home())), found[0])
    if survey.has(plans := survey.root / ".hermes/plans"):
        survey.keep(plans, SWEPT)


def declare_home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    survey.declare(OwnFolder(folder))
    survey.declare(Traces(AGENT.name, start_limits=(("connect_timeout", 1),)))
    others = survey.folders_in(folder / "profiles") if survey.has(folder / "profiles") else []
    for profile in (folder, *map(Path, others)):
        _profile(survey, profile)


def _profile(survey: Survey, folder: Path) -> None:
    config = folder / "config.yaml"
    AGENT.guard_servers(survey, config, Format.YAML, _CONFIG)
    references.follow_hooks(survey, config, Format.YAML)
    survey.declare(LoadLimit(functools.partial(_repeats.hidden, config), (config,)))
    if survey.has(soul := folder / "SOUL.md"):
        survey.guard(soul, Role.RESOURCE, Format.TEXT, traits=_SOUL)
        _limit(survey, folder, soul)
    if survey.has(folder / "memories"):
        guarding.guard_memory(survey, folder / "memories", AGENT.title, _MEMORY)
    survey.guard_if_present(folder / "cron/jobs.json", Role.RESOURCE, Format.JSON, traits=_JOBS)
    tokens = survey.files(folder / "mcp-tokens", "*.json") if survey.has(folder / "mcp-tokens") else []
    guarding.guard_credentials(survey, folder, *_CREDENTIALS, *map(str, tokens))
    guarding.guard_own_folder(survey, folder, AGENT.title, _PROFILE)
    for pattern in _DATABASES:
        survey.declare(Databases(folder, pattern, _OWNER))
    for pattern in ("*.log", "*.log.*"):
        survey.declare(Disposable(folder / "logs", pattern, "Hermes's logs"))
    survey.declare(Pile(folder, "state.db.malformed-backup-*", AGENT.title, folder / "state.db"))


def _limit(survey: Survey, profile: Path, path: Path) -> None:
    survey.declare(LoadLimit(functools.partial(cuts, profile, path), (path, profile / "config.yaml")))
