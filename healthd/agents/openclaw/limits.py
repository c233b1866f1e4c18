"""How much OpenClaw puts into the prompt of a workspace's files. Of one that is too long, it leaves out the middle.

The limits are those of 2026.9.6. `BOOTSTRAP.md`, and files that hooks add, are not counted here.
"""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.agents.openclaw.places import main_config, own_folder, own_home, profile_suffix
from healthd.documents import at, list_at, table_at, text_at
from healthd.layouts import Layout
from healthd.layouts.load_limits import Cut, LoadLimit, offset_after, settings_in, text_of, units_in
from healthd.layouts.survey import Survey, absolute, join, moved_to
from healthd.probes.files import exists, read_state
from healthd.system import places

_IN_ORDER = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")
_EACH, _IN_ALL = "bootstrapMaxChars", "bootstrapTotalMaxChars"
_DEFAULTS = {_EACH: 20_000, _IN_ALL: 60_000}
_OF_USER, _LEAST, _LARGEST_BYTES = 4000, 64, 2 * 2**20
_NOTICE = 110
"""About how long the notice is that stands for the middle."""
_SIGNS = ("IDENTITY.md", "USER.md", "TOOLS.md", "HEARTBEAT.md", ".openclaw", "openclaw-workspace-state.json")
_DEEPEST_INCLUDE = 4
_MOVE = "Move what is not needed in every turn into files under memory/"
_DIGEST = "Of those lines, OpenClaw sends only a digest of headings, list items and rules, as far as it fits."


def _project(survey: Survey) -> None:
    if survey.exists(survey.root / "SOUL.md"):
        inputs = (main_config(Path(places.user_home())), *(survey.root / name for name in _IN_ORDER))
        survey.declare(LoadLimit(functools.partial(_of_project, survey.root), inputs))


def _home(survey: Survey) -> None:
    guarded = (one.path for one in survey.resources.values() if one.path.name in _IN_ORDER)
    survey.declare(LoadLimit(functools.partial(_of_home, survey.root), (main_config(survey.root), *guarded)))


def _of_home(home: Path) -> Iterator[Cut]:
    if (agents := _agents(home)) is not None:
        for folder, settings in _workspaces(home, agents):
            yield from _of_workspace(folder, settings)


def _of_project(root: Path) -> Iterator[Cut]:
    """A workspace that the user's config does not name, such as a clone of one."""
    home = Path(places.user_home())
    # Other agents have a SOUL.md too.
    is_used = exists(own_folder(home)) or any(exists(root / name) for name in _SIGNS)
    agents = _agents(home) if is_used else None
    if agents is not None and all(folder.resolve() != root for folder, _ in _workspaces(home, agents)):
        yield from _of_workspace(root, table_at(agents, "defaults"))


def _agents(home: Path) -> dict[str, Any] | None:
    """That section of the config. None if it does not parse, since the limits are then not known."""
    config = main_config(home)
    document = settings_in(config, Format.JSON5)
    return None if document is None else table_at(_included(document, config, _DEEPEST_INCLUDE), "agents")


def _included(value: Any, source: Path, depth: int) -> Any:
    if not isinstance(value, dict):
        return value
    whole: Any = {}
    names = [text_at(value, "$include"), *map(text_at, list_at(value, "$include"))]
    for path in [join(source.parent, name) for name in names if name and depth][:_DEEPEST_INCLUDE]:
        whole = _merged(whole, _included(settings_in(path, Format.JSON5), path, depth - 1))
    own = {key: _included(inner, source, depth) for key, inner in value.items() if key != "$include"}
    return _merged(whole, own) if own else whole


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return {**under, **{key: _merged(under.get(key), value) for key, value in over.items()}}
    return over


def _workspaces(home: Path, agents: dict[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each agent's folder and settings."""
    defaults = table_at(agents, "defaults")
    entries = {text_at(entry, "id"): entry for entry in list_at(agents, "list")} | table_at(agents, "entries")
    shared = text_at(defaults, "workspace").strip()
    usual = own_home(home) / f".openclaw{profile_suffix()}" if profile_suffix() else own_folder(home)
    main = absolute(shared, own_home(home)) if shared else moved_to("OPENCLAW_WORKSPACE_DIR", own_home(home))
    main = main or usual / "workspace"
    for name, entry in (entries or {"main": {}}).items():
        folder = main / name if shared else own_folder(home) / f"workspace-{name}"
        if named := text_at(entry, "workspace").strip():
            folder = absolute(named, own_home(home))
        elif len(entries) <= 1 or at(entry, "default") is True or (name == "main" and not exists(folder)):
            folder = main
        yield folder, {**defaults, **table_at(entry)}


def _of_workspace(folder: Path, settings: dict[str, Any]) -> Iterator[Cut]:
    if settings.get("contextInjection") == "never":
        return
    each, in_all = (_limit(settings, key) for key in (_EACH, _IN_ALL))
    left = in_all
    for name in _IN_ORDER:
        path, data = folder / name, read_state(folder / name).data
        text = text_of(data).rstrip()
        own = min(each, _OF_USER) if name == "USER.md" else each
        room, length = min(own, left) if left >= _LEAST else 0, units_in(text)
        if len(data) > _LARGEST_BYTES:
            yield Cut(path, text, 0, len(text), "is over the 2 MiB that OpenClaw reads", f"{_MOVE}.")
        elif length <= room:
            left -= length
        else:
            limit, key = f"is over the {own:,} characters that OpenClaw loads", _EACH
            if room < own:
                limit, key = f"takes its workspace over the {in_all:,} characters that OpenClaw loads in all", _IN_ALL
            can_rise = key == _IN_ALL or name != "USER.md" or own < _OF_USER
            advice = f"{_MOVE}, or raise `agents.defaults.{key}` in openclaw.json." if can_rise else f"{_MOVE}."
            head, tail, taken = _kept(name, text, room)
            start, end = offset_after(text, head), offset_after(text, length - tail)
            yield Cut(path, text, start, end, limit, advice, not room, _DIGEST if room and name == "AGENTS.md" else "")
            left -= taken


def _kept(name: str, text: str, room: int) -> tuple[int, int, int]:
    """How much it keeps of the start and of the end, and the least that this takes of the room."""
    if name != "AGENTS.md":
        kept = max(0, room - _NOTICE)
        return kept * 3 // 4, kept // 4, room
    head, tail = room * 45 // 100, room * 15 // 100
    digest = sum(min(240, len(line)) for line in re.findall(r"(?m)^(?:#{1,6}|[-*+]|\d+[.)]) +\S.*", text))
    return head, tail, head + tail + min(digest, room * 35 // 100)


def _limit(settings: dict[str, Any], key: str) -> int:
    value = settings.get(key)
    return int(value) if isinstance(value, int | float) and 1 <= value < float("inf") else _DEFAULTS[key]


LIMITS = Layout("openclaw", project=_project, home=_home)
