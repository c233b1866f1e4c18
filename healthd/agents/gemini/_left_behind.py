"""What Gemini CLI keeps under a moved project's old path.

`projects.json` gives each path a short name, and the folders of that name say in `.project_root` whose they are.
So until it has been started in the new place, no folder has to move.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format, decode_text
from healthd.agents.gemini.places import own_folder
from healthd.layouts._left_behind import Content, Files, Left, Move, Stuck, entries_in, table_in
from healthd.layouts.survey import moved_to
from healthd.probes.files import is_folder, or_none, read_state
from healthd.system.deadline import entries_of

_BASES = ("tmp", "history")
_MARKER = ".project_root"
_WHAT = "its sessions, its memory"


def left_behind(move: Move) -> Iterator[Left]:
    own = own_folder(move.home)
    owners = {folder: _owner_of(folder) for base in _BASES for folder in _entries(own / base)}
    listed = table_in(own / "projects.json", Format.JSON, "projects")
    names = {owner: folder.name for folder, owner in owners.items() if owner}
    names = {path: name for path, name in listed.items() if _is_free_for(name, path, move, owners)} | names
    is_reused = False
    for path, name in names.items():
        if (moved := move.of(path)) is None:
            continue
        folders = [one for one in owners if one.name == name and owners[one] in (path, "")]
        if any(map(move.is_reused_in, folders)):
            is_reused = True
            yield from _of_a_reused_name(move, folders, names.get(moved))
        elif names.get(moved, name) == name:
            yield from (_marker(one, os.fsencode(moved)) for one in folders if owners[one])
        else:
            for folder in folders:
                yield from _contents(folder, folder.with_name(names[moved]))
                yield from [_marker(folder, None)] if owners[folder] else ()
    if is_reused:
        return
    for base in _BASES:
        # Older releases name the folder by a hash of the path, and newer ones still take such a folder over.
        old, new = (own / base / hashlib.sha256(os.fsencode(path)).hexdigest() for path in (move.old, move.new))
        if str(move.old) not in names and is_folder(old) and not move.is_reused_in(old):
            yield from _contents(old, own / base / names[str(move.new)] if str(move.new) in names else new)
    yield from entries_in(move, _WHAT, own / "projects.json", Format.JSON, "projects")
    trusted = moved_to("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or own / "trustedFolders.json"
    yield from entries_in(move, "its trust", trusted, Format.JSONC)


def _is_free_for(name: object, path: str, move: Move, owners: dict[Path, str]) -> bool:
    """Gemini CLI passes over an entry whose folders say that they are another project's."""
    others = {owner for folder, owner in owners.items() if folder.name == name} - {"", path, move.of(path)}
    return isinstance(name, str) and name not in ("", ".", "..") and "/" not in name and not others


def _of_a_reused_name(move: Move, folders: list[Path], new_name: str | None) -> Iterator[Left]:
    """The project that is at the old path now has the same folders, so only what is older can follow."""
    inner = [one for folder in folders for kind in ("chats", "memory") for one in _entries(folder / kind)]
    older = [one for one in inner if not move.is_reused_in(one)]
    if older and new_name is None:
        yield Stuck(_WHAT, "Start Gemini CLI once in this project, then run `healthd recover`.")
    for one in older if new_name else ():
        yield Files(_WHAT, one, one.parents[2] / str(new_name) / one.parent.name / one.name)


def _contents(folder: Path, target: Path) -> Iterator[Left]:
    return (Files(_WHAT, one, target / one.name) for one in _entries(folder) if one.name != _MARKER)


def _marker(folder: Path, data: bytes | None) -> Content:
    return Content(_WHAT, folder / _MARKER, read_state(folder / _MARKER).sha, data)


def _owner_of(folder: Path) -> str:
    return decode_text(read_state(folder / _MARKER).data).strip()


def _entries(folder: Path) -> list[Path]:
    return sorted(Path(entry.path) for entry in or_none(entries_of, str(folder)) or ())
