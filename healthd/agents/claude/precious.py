"""What Claude Code's folders hold beyond its configs: memory, plans, plugins' data, and whatever a person put there."""

import re
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.agents.claude.places import main_config, own_folder, plugins_folder
from healthd.documents import at, parsed, table_at, text_at
from healthd.layouts import Layout, guarding
from healthd.layouts.declarations import LeftOut
from healthd.layouts.keeping import LOOSE, SWEPT, WHOLE, Keep, loose
from healthd.layouts.load_limits import settings_in
from healthd.layouts.survey import Survey, absolute, join
from healthd.probes.files import exists, is_folder, is_within, modified_ns, or_none, read_state
from healthd.system import places
from healthd.system.deadline import entries_of

_TITLE = "Claude Code"
_SETTINGS = ("settings.json", "settings.local.json")
_ANYWHERE = {
    "agents commands rules hooks scripts output-styles themes workflows keybindings.json launch.json *.md": WHOLE,
    "plans scheduled-tasks scheduled_tasks.json": SWEPT,
}
_IN_A_PROJECT = loose(_ANYWHERE | {"checkpoints": None})
_AT_HOME = loose(
    {
        **_ANYWHERE,
        "projects sessions session-env shell-snapshots file-history todos tasks teams jobs state backups debug": None,
        "statsig ide local chrome daemon remote uploads usage-data feedback feedback-bundles traces versions": None,
        "remote-settings.json policy-limits.json daemon.json .claude.json.* .last-* .update* security_warnings_*": None,
        "history.jsonl": None,
    }
)
_PLUGINS = loose({"data": LOOSE, "marketplaces repos store synced .trash blocklist.json .last*": None})
_LONGEST_KEY = 200
_ONE_PURGE_NS = 2 * 10**9


def _project(survey: Survey) -> None:
    root, folder = survey.root, survey.root / ".claude"
    survey.guard_if_present(root / ".worktreeinclude", *WHOLE.files[:2], traits=WHOLE.files.traits)
    survey.search_for("claude", "CLAUDE.md", "CLAUDE.local.md")
    users = own_folder(Path(places.user_home())) / "settings.json"
    usual_plans = survey.asking(lambda: text_at(settings_in(users, Format.JSON), "plansDirectory"))
    settings = _folder(survey, folder, _IN_A_PROJECT)
    for name in filter(None, [usual_plans, *(text_at(one, "plansDirectory") for one in settings)]):
        if is_within(plans := join(root, name), root) and survey.has(plans):
            survey.keep(plans, SWEPT)
    for memory in _moved_memories(settings):
        if is_within(memory, root):
            _memory(survey, memory)
        elif is_folder(memory) and not is_within(memory, users.parent):
            survey.declare(LeftOut(memory, "only this workspace's settings name that memory, and it lies outside"))


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    settings = _folder(survey, folder, _AT_HOME)
    for memory in _moved_memories(settings):
        _memory(survey, memory)
    for name in (text_at(one, "plansDirectory") for one in settings):
        if name.startswith(("/", "~/")) and survey.has(absolute(name)):
            survey.keep(absolute(name), SWEPT)
    if not survey.has(folder):
        return
    if survey.has(plugins := plugins_folder(survey.root)):
        survey.keep(plugins, _PLUGINS)
    projects = survey.folders_in(folder / "projects") if survey.has(folder / "projects") else []
    purged = _purged(survey, folder, [one for one in projects if survey.remembered_under(one) and not exists(one)])
    for project in projects:
        if project in purged:
            survey.keep(f"{project}/memory", SWEPT)
        elif survey.has_unwatched(f"{project}/memory"):
            guarding.guard_memory(survey, f"{project}/memory", _TITLE)


def _folder(survey: Survey, folder: Path, rule: Keep) -> list[Any]:
    """Returns its settings."""
    if not survey.has(folder):
        return []
    for base in filter(survey.has, (folder / "agent-memory", folder / "agent-memory-local")):
        for memory in survey.folders_in(base):
            guarding.guard_memory(survey, memory, _TITLE)
    guarding.guard_own_folder(survey, folder, _TITLE, rule)
    return [survey.document(folder / name, Format.JSON) for name in _SETTINGS if survey.has(folder / name)]


def _moved_memories(settings: list[Any]) -> list[Path]:
    names = (text_at(one, "autoMemoryDirectory") for one in settings)
    return [absolute(name) for name in names if name.startswith(("/", "~/")) and "\0" not in name]


def _memory(survey: Survey, folder: Path) -> None:
    if survey.has(folder):
        guarding.guard_memory(survey, folder, _TITLE)


def _purged(survey: Survey, folder: Path, gone: list[str]) -> list[str]:
    """Those that `claude purge` removed. It takes the project out of the main config, and marks each transcript."""
    if not gone or not exists(folder / "projects"):
        return []
    main = main_config(survey.root)
    now = parsed(read_state(main).data, Format.JSON)
    gone = [one for one in gone if not _lists(now, one)]
    marks = or_none(entries_of, str(folder / "state/deleted-transcripts")) or ()
    left_at = modified_ns(folder / "projects")
    if len(gone) == 1 and any(abs(modified_ns(Path(one.path)) - left_at) < _ONE_PURGE_NS for one in marks):
        return gone
    backups = [read_state(Path(one.path)).data for one in or_none(entries_of, str(folder / "backups")) or ()]
    earlier = [parsed(data, Format.JSON) for data in (*survey.earlier_copies(main), *backups)]
    # A config that was begun anew lists no old project either.
    earlier = [one for one in earlier if now and at(one, "firstStartTime") == at(now, "firstStartTime")]
    return [one for one in gone if any(_lists(config, one) for config in earlier)]


def _lists(config: Any, project: str) -> bool:
    key = project.rpartition("/")[2][:_LONGEST_KEY]
    return any(re.sub(r"[^a-zA-Z0-9]", "-", path)[:_LONGEST_KEY] == key for path in table_at(config, "projects"))


PRECIOUS = Layout("claude", project=_project, home=_home, home_has_markers=True, precedence=60)
