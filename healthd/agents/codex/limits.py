"""How much Codex loads of a project's instructions.

It takes one file from each folder between the project's root and the session's, and they share one limit.

The one in `~/.codex` has no limit. Profiles, `-c` and `/etc/codex` can change the limit, but are not read here.
"""

import functools
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.agents.codex.places import own_folder
from healthd.documents import at, list_at, text_at
from healthd.layouts import Layout
from healthd.layouts.load_limits import Cut, LoadLimit, settings_in, text_of
from healthd.layouts.survey import Survey
from healthd.probes.files import exists, is_credentials, is_folder, or_none, read_state
from healthd.probes.globs import name_matches
from healthd.system import places
from healthd.system.deadline import entries_of

_BYTES, _KEY = 32 * 2**10, "project_doc_max_bytes"
_NAMES = ("AGENTS.override.md", "AGENTS.md")
_DEEPEST, _MOST_FOLDERS = 3, 100


class _Rules(NamedTuple):
    limit: int
    names: tuple[str, ...]
    """The first that a folder has is its file."""


def _project(survey: Survey) -> None:
    root, folder = survey.root, own_folder(Path(places.user_home()))
    inputs = (*(root / name for name in _NAMES), root / ".codex/config.toml", folder / "config.toml")
    survey.declare(LoadLimit(functools.partial(_cuts, root, folder), inputs))


def _cuts(root: Path, folder: Path) -> Iterator[Cut]:
    # Many agents read AGENTS.md.
    if not (is_folder(folder) or is_folder(root / ".codex") or exists(root / _NAMES[0])):
        return
    users = settings_in(folder / "config.toml", Format.TOML)
    markers = [".git"] if at(users, "project_root_markers") is None else _names_at(users, "project_root_markers")
    upwards = [root, *root.parents]
    top = next((one for one in upwards if any(exists(one / marker) for marker in markers)), None)
    chain = upwards[: upwards.index(top or root) + 1]
    trust = next(filter(None, (text_at(users, "projects", str(one), "trust_level") for one in chain)), "")
    if users is None or trust == "untrusted":
        return
    rules, used = _with(_Rules(_BYTES, _NAMES), users, may_lower=True), 0
    for one in reversed(chain):
        rules = _with(rules, settings_in(one / ".codex/config.toml", Format.TOML), may_lower=trust == "trusted")
    for one in reversed(chain):
        if path := next((one / name for name in rules.names if exists(one / name)), None):
            used = yield from _of_file(path, used, rules.limit, "")
    # Past the limit, every file below would be one more finding for the same cause.
    if top and used <= rules.limit:
        yield from _below(root, used, rules)


def _below(root: Path, used_above: int, rules: _Rules) -> Iterator[Cut]:
    """A session that starts in a subfolder adds that folder's file."""
    waiting = [(str(root), 0, used_above, rules)]
    for count, (folder, depth, used, rules) in enumerate(waiting):
        if count == _MOST_FOLDERS:
            return
        entries = {entry.name: entry for entry in or_none(entries_of, folder) or ()}
        if depth and ".git" in entries:
            continue
        if depth and ".codex" in entries:
            rules = _with(rules, settings_in(Path(folder, ".codex/config.toml"), Format.TOML), may_lower=False)
        if depth and (name := next((name for name in rules.names if name in entries), None)):
            used = yield from _of_file(Path(folder, name), used, rules.limit, " in a session that starts there")
        if depth < _DEEPEST and used <= rules.limit:
            inner = sorted(name for name, entry in entries.items() if entry.is_dir(follow_symlinks=False))
            waiting += [(f"{folder}/{name}", depth + 1, used, rules) for name in inner if name_matches(name, "*")]


def _of_file(path: Path, used: int, limit: int, when: str) -> Generator[Cut, None, int]:
    """Returns the bytes of all the files so far."""
    data = read_state(path).data
    room = max(0, limit - used)
    if limit and data[room:].strip():
        text = text_of(data)
        is_over = "and the instructions in the folders above it are" if used else "is"
        enough = f"{_KEY} = {2 ** (used + len(data)).bit_length()}"
        advice = f"Move details into other files and name them in it, or put `{enough}` first in Codex's config.toml."
        start = len(text_of(data[:room]).removesuffix("\ufffd"))
        yield Cut(path, text, start, len(text), f"{is_over} over the {limit:,} bytes that Codex loads{when}", advice)
    return used + len(data) if data.strip() else used


def _with(rules: _Rules, config: Any, *, may_lower: bool) -> _Rules:
    """A project's config counts once the user trusts the project, which Codex asks about at its first start there."""
    limit = at(config, _KEY)
    if config is None:
        # The limit is not known, and 0 stands for one that is never reported.
        rules = rules._replace(limit=0)
    elif type(limit) is int and limit >= 0 and (may_lower or not 0 < limit < rules.limit):
        rules = rules._replace(limit=limit)
    others = _names_at(config, "project_doc_fallback_filenames")
    return rules._replace(names=(*_NAMES, *others)) if others else rules


def _names_at(config: Any, key: str) -> list[str]:
    names = (name for name in map(text_at, list_at(config, key)) if name and "/" not in name)
    return [name for name in names if not is_credentials(name)]


LIMITS = Layout("codex", project=_project)
