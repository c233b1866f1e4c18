"""The changes by which an agent's files follow a project. Nothing that is in the new place already is lost."""

import codecs
import contextlib
import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from fallbacks.editing import EditError, lookup, remove_value, rename_key, set_value
from fallbacks.formats import Format, parse
from fallbacks.merging.documents import merge_documents
from fallbacks.merging.lines import merge_lines
from healthd.documents import json_in, table_at, text_at
from healthd.errors import HealthdError
from healthd.layouts._left_behind import Content, Entries, Files, Move, Stuck
from healthd.layouts.runtime_files import Transcripts
from healthd.model import MISSING, Change, Finding, Kind, Proposal, evidence_in
from healthd.moves.findings import Stranded, in_words
from healthd.probes.files import is_within, read_state
from healthd.probes.processes import Life, owner_of
from healthd.store.relocating import Relocation
from healthd.system.platform import PLATFORM
from healthd.workspace.scope import Scope

_LARGEST_COMPARED = 2**20


def proposals_for(scope: Scope, finding: Finding, name: str) -> Iterator[Proposal]:
    stranded, home = evidence_in(finding, Stranded), scope if scope.is_home else scope.home
    if stranded is None or home is None:
        return
    # The policy goes by the home's settings, since the files are the home's.
    if scope.settings.remedies.get(name) == "never" and home.settings.remedies.get(name) != "never":
        return

    def prepare() -> Proposal:
        _refuse_if_running(home, stranded)
        if (fresh := _proposal(name, stranded)) is None:
            raise HealthdError("changed", f"Nothing is left under {stranded.move.old}.")
        return fresh

    if proposal := _proposal(name, stranded):
        yield replace(proposal, prepare=prepare)


def _proposal(name: str, stranded: Stranded) -> Proposal | None:
    keys, move = stranded
    left = [one for one in keys.find(move) if not isinstance(one, Stuck)]
    merger = _Merger(move)
    changes = [change for one in left for change in merger.changes_for(one)]
    if not changes:
        return None
    beside = f" Where both places have a file of one name, both will stay: {', '.join(merger.beside[:3])}." * bool(
        merger.beside
    )
    return Proposal(
        name,
        f"Move what {keys.title} keeps for {move.old} to {move.new}.",
        f"{keys.title} will then find {in_words(list(left))} here.{beside}",
        changes[-1],
        tuple(changes[:-1]),
        why_ask=f"it changes {keys.title}'s own files in your home",
        lost=tuple(merger.lost),
    )


class _Merger:
    def __init__(self, move: Move) -> None:
        self._paths = Relocation(move.old, move.new)
        self.lost: list[str] = []
        self.beside: list[str] = []

    def changes_for(self, left: Files | Entries | Content) -> list[Change]:
        if isinstance(left, Files):
            # Renames come last, since the last one clears away the empty folders.
            return sorted(self._merge(left.source, left.target), key=lambda change: change.source is not None)
        state = read_state(left.file)
        if isinstance(left, Entries):
            return [Change.write(left.file, state, self._rekeyed(state.data, left))]
        if state.sha != left.sha:
            raise HealthdError("changed", f"{left.file} is being written. Try again.")
        removal = Change.replace_entry(left.file, state, MISSING)
        return [removal if left.data is None else Change.write(left.file, state, left.data)]

    def _merge(self, source: Path, target: Path) -> Iterator[Change]:
        if not os.path.lexists(target):
            yield Change.rename(source, target)
            return
        # Two repositories cannot be merged file by file.
        if source.is_dir() and not source.is_symlink() and target.is_dir() and source.name != ".git":
            for name in sorted(os.listdir(source)):
                yield from self._merge(source / name, target / name)
            return
        old, new = (read_state(path, follow=False, limit=_LARGEST_COMPARED) for path in (source, target))
        are_read = old.kind is new.kind and old.kind in (Kind.FILE, Kind.LINK)
        if are_read and old.fingerprint == new.fingerprint:
            yield Change.replace_entry(source, old, MISSING)
        elif are_read and source.suffix == ".md" and old.link is None and _are_plain(old.data, new.data):
            yield Change.write(target, new, merge_lines(old.data, new.data))
            yield Change.replace_entry(source, old, MISSING)
        else:
            self.beside.append((place := _beside(target)).name)
            yield Change.rename(source, place)

    def _rekeyed(self, data: bytes, entries: Entries) -> bytes:
        format, table = entries.format, entries.table
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        data = data.removeprefix(mark)
        for old, new in entries.keys.items():
            present = table_at(parse(data, format), *table)
            value = self._paths.of(present[old])
            if new in present:
                value = self._joined(value, present[new], entries.file)
            else:
                with contextlib.suppress(EditError):
                    data = rename_key(data, format, [*table, old], new)
            data = remove_value(_with(data, format, [*table, new], value), format, [*table, old])
        return mark + data

    def _joined(self, old: Any, new: Any, file: Path) -> Any:
        """Where both have a value, that of the new place stands."""
        if not isinstance(old, dict) or not isinstance(new, dict):
            return new
        joined = json.loads(merge_documents(json.dumps(old).encode(), json.dumps(new).encode(), Format.JSON))
        for section in old:
            for name, entry in table_at(old, section).items():
                now = table_at(joined, section, name)
                if any(table_at(entry).get(key, now.get(key)) != now.get(key) for key in ("command", "args", "url")):
                    self.lost.append(f"the earlier `{name}` under {section} in {file.name}, where there is a new one")
        return joined


def _with(data: bytes, format: Format, keys: list[str], value: Any) -> bytes:
    """Only what differs is written, so that comments stay."""
    present = lookup(parse(data, format), keys)
    if not isinstance(present, dict) or not isinstance(value, dict) or not present.keys() <= value.keys():
        return set_value(data, format, keys, value)
    for name in (name for name in value if name not in present or present[name] != value[name]):
        data = _with(data, format, [*keys, name], value[name])
    return data


def _are_plain(*texts: bytes) -> bool:
    """Such as an index of notes. Two front matters do not make one."""
    return not any(text.removeprefix(codecs.BOM_UTF8).startswith(b"---") or b"\0" in text for text in texts)


def _beside(target: Path) -> Path:
    """A note is still read under that name. Anything else, such as a second copy of a session, is passed over."""
    stem, suffix = (target.stem, ".md") if target.suffix == ".md" else (target.name, "")
    names = (f"{stem}.before-move{f'-{count}' * bool(count)}{suffix}" for count in itertools.count())
    return next(path for path in map(target.with_name, names) if not os.path.lexists(path))


def _refuse_if_running(home: Scope, stranded: Stranded) -> None:
    """A session that began before the move goes on writing under the old path."""
    keys, move = stranded
    for pid, cwd in _sessions(home, keys.agent):
        if is_within(cwd, move.new) or is_within(cwd.removesuffix(" (deleted)"), move.old):
            message = f"{keys.title} is running in {cwd} (process {pid}). End it, then run `healthd recover` again."
            raise HealthdError("in_use", message)


def _sessions(home: Scope, program: str) -> Iterator[tuple[int, str]]:
    for pid, words in PLATFORM.command_lines():
        # Under an interpreter, the program is the first word after its options.
        if program in map(os.path.basename, [word for word in words if not word.startswith("-")][:2]):
            with contextlib.suppress(psutil.Error):
                yield pid, psutil.Process(pid).cwd()
    for kind in home.inventory.declared(Transcripts):
        for name in kind.registry.find() if kind.registry and kind.program == program else ():
            state = read_state(Path(name), limit=_LARGEST_COMPARED)
            entry = table_at(json_in(state.data))
            if owner_of({"starttime": entry.get("procStart"), **entry}, state.mtime_ns / 1e9).life is Life.ALIVE:
                yield entry["pid"], text_at(entry, "cwd")
