"""What Claude Code keeps under a moved project's old path.

A folder in `projects` is named for a path, with a dash for each other character. So `shop/api` and `shop-api` share
one, and only the `cwd` in a transcript tells whose it is.
"""

import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.claude.places import main_config, own_folder
from healthd.documents import at, json_in
from healthd.layouts._left_behind import Content, Files, Left, Move, Stuck, cwd_in, entries_in, table_in
from healthd.model import Kind
from healthd.model.wording import counted
from healthd.probes.files import is_folder, is_within, or_none, read_state
from healthd.system.deadline import entries_of

_LONGEST_KEY = 200
_READ_FOR_CWD = 2**20
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_PROJECT = re.compile(rb'("project": ?)("(?:[^"\\]|\\.)*")')


def key_of(path: str) -> str:
    """A long one is cut, and ends in the hash that Java gives a string, in base 36."""
    dashed = _dashed(path)
    if len(dashed) <= _LONGEST_KEY:
        return dashed
    number, digits = 0, ""
    for (unit,) in struct.iter_unpack("<H", path.encode("utf-16-le", "surrogatepass")):
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)
    while number or not digits:
        number, digit = divmod(number, len(_DIGITS))
        digits = _DIGITS[digit] + digits
    return f"{dashed[:_LONGEST_KEY]}-{digits}"


def left_behind(move: Move) -> Iterator[Left]:
    own, config = own_folder(move.home), main_config(move.home)
    start = _dashed(str(move.old))[:_LONGEST_KEY]
    names = [name for name in _names_in(own / "projects") if f"{name}-".startswith(f"{start}-")]
    listed = list(table_in(config, Format.JSON, "projects")) if names else []
    for name in names:
        yield from _of_folder(move, own / "projects" / name, listed)
    yield from _of_prompts(move, own / "history.jsonl")
    # Once it has been used in the folder that is at the old path now, that entry is in use too.
    if not move.is_reused_in(own / "projects" / key_of(str(move.old))):
        yield from entries_in(move, "its settings, its trust", config, Format.JSON, "projects")


def _of_folder(move: Move, folder: Path, listed: list[str]) -> Iterator[Left]:
    names = _names_in(folder)
    sessions = {name: cwd_in(folder / name, _READ_FOR_CWD) for name in names if name.endswith(".jsonl")}
    named = [str(move.old), *listed, *filter(None, sessions.values()), *_called(folder.name, "")]
    # The project's own subfolders are no longer at their old paths.
    below = _called(folder.name[len(_dashed(str(move.old))) :], str(move.new))
    named += [f"{move.old}{path[len(str(move.new)) :]}" for path in below]
    owners = {path for path in named if key_of(path) == folder.name}
    ours = {path: folder.with_name(key_of(moved)) for path in sorted(owners) if (moved := move.of(path))}
    if not ours or folder in ours.values():
        return
    rivals = sorted(path for path in owners - ours.keys() if not is_within(path, move.old))
    used = {*listed, *sessions.values()}
    if used & ours.keys():
        rivals = [path for path in rivals if path in used]
    elif rivals and not any(cwd and is_within(cwd, path) for cwd in sessions.values() for path in move.earlier):
        # Nothing says that this project has ever used the folder.
        return
    targets = {name: _target_for(cwd, move, ours, bool(rivals)) for name, cwd in sessions.items()}
    first = next(iter(ours.values()))
    if not rivals and len(ours) == 1 and not move.is_reused_in(folder):
        if what := _in_words(len(sessions), folder / "memory"):
            yield Files(what, folder, first)
        return
    mine = {name: one for name, one in targets.items() if one and not move.is_reused_in(folder / name)}
    for index, (name, target) in enumerate(mine.items()):
        # A session's subagents and tool results lie in a folder of its name.
        for one in filter(names.__contains__, (name.removesuffix(".jsonl"), name)):
            yield Files(counted(len(mine), "session") * (index == 0), folder / one, target / one)
    notes = [name for name in _names_in(folder / "memory") if not move.is_reused_in(folder / "memory" / name)]
    if notes and rivals:
        advice = f"{rivals[0]} shares {folder / 'memory'}, so copy the notes that are this project's by hand."
        yield Stuck("its memory", advice)
    for name in notes if not rivals else ():
        yield Files("its memory", folder / "memory" / name, first / "memory" / name)


def _target_for(cwd: str | None, move: Move, ours: dict[str, Path], is_shared: bool) -> Path | None:
    """A session that has followed an earlier move still has the `cwd` of that time."""
    if cwd in ours:
        return ours[cwd]
    is_ours = cwd is not None and any(is_within(cwd, path) for path in move.earlier)
    return next(iter(ours.values())) if is_ours or not is_shared else None


def _in_words(sessions: int, memory: Path) -> str:
    return ", ".join([counted(sessions, "session")] * bool(sessions) + ["its memory"] * bool(_names_in(memory)))


def _of_prompts(move: Move, file: Path) -> Iterator[Left]:
    state, what = read_state(file), "its prompt history"
    if state.kind is Kind.UNREAD:
        yield Stuck(what, f"{file} was not read: {state.problem}. Only the recall of earlier prompts needs it.")
    if not move.may_be_named_in(state.data):
        return
    data = b"\n".join(_moved_line(move, line) for line in state.data.split(b"\n"))
    if data != state.data:
        yield Content(what, file, state.sha, data)


def _moved_line(move: Move, line: bytes) -> bytes:
    record = json_in(line)
    moved, written = move.of(at(record, "project")), at(record, "timestamp")
    if moved is None or (isinstance(written, int | float) and written / 1000 >= move.reused_at):
        return line
    text = json.dumps(moved, ensure_ascii=False).encode(errors="backslashreplace")
    edits = (line[: one.end(1)] + text + line[one.end() :] for one in _PROJECT.finditer(line))
    return next((edit for edit in edits if json_in(edit) == {**record, "project": moved}), line)


def _called(key: str, above: str) -> Iterator[str]:
    """The folders below `above` whose paths from there have this key."""
    for name in _names_in(Path(above or "/")) if key else ():
        path, part = f"{above}/{name}", _dashed(f"/{name}")
        if f"{key}-".startswith(f"{part}-") and is_folder(path) and not Path(path).is_symlink():
            yield from _called(key[len(part) :], path) if key != part else [path]


def _dashed(path: str) -> str:
    """It counts in UTF-16, where an emoji is two characters."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: "-" * (1 + (found[0] > "\uffff")), path)


def _names_in(folder: Path) -> list[str]:
    return sorted(entry.name for entry in or_none(entries_of, str(folder)) or ())
