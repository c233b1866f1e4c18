"""Memory as documents, which the server knows by a title, in a folder, in a project."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from fallbacks.values import strings_in
from healthd.memory.dialect import Call, Dialect, Hit
from healthd.memory.models.base import can_meet, lines_in, matches, text_in
from healthd.memory.profiles import Json, Kind

if TYPE_CHECKING:
    from healthd.memory.client import Client


class _Address(NamedTuple):
    scope: tuple[tuple[str, str], ...]
    path: tuple[str, ...]
    """Its folders and title, spelt so that a title, a file's path and a permalink agree."""
    is_whole: bool
    """An identifier may leave out the folders, or begin with the project."""

    def may_be(self, other: "_Address") -> bool:
        if not can_meet(dict(self.scope), dict(other.scope)):
            return False
        short, long = sorted((self, other), key=lambda one: len(one.path))
        if short.path == long.path or (short.is_whole and long.is_whole):
            return short.path == long.path
        if long.path[-len(short.path) :] != short.path:
            return False
        projects = [_slug(value) for _, value in short.scope]
        return not short.is_whole or not projects or long.path[-len(short.path) - 1] in projects


class _Note(NamedTuple):
    text: str
    """What it surely says."""
    lines: frozenset[str]
    """All that it may say, as far as healthd has seen."""
    calls: tuple[Call, ...]
    """The writes that make it. None for a note whose beginning healthd did not see."""


class Titled:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._notes: dict[_Address, _Note] = {}
        self._by_title: dict[str, frozenset[_Address]] = {}

    def __len__(self) -> int:
        return len(self._notes)

    def copy(self) -> Self:
        return self._part(self._notes)

    def apply(self, call: Call, facts: Json) -> None:
        kind, tool = self._dialect.kind(call), self._dialect.tool(call.tool)
        text, address, meant = text_in(self._dialect, call), self._address(call), self._meant(call)
        if kind is Kind.WIPE:
            self._notes, self._by_title = {}, {}
        elif kind is Kind.DELETE:
            for one in meant:
                del self._notes[one]
        elif kind in (Kind.READ, Kind.DIRECT) or (kind is Kind.OVERWRITE and not tool.text):
            return
        elif (tool.adds_if or tool.kind is Kind.OVERWRITE) and meant:
            self._notes[meant[0]] = self._edited(self._notes[meant[0]], call)
        elif kind is Kind.OVERWRITE or not meant:
            is_a_part = tool.kind is kind is Kind.OVERWRITE
            self._put(address, _Note(text, frozenset(lines_in(text)), () if is_a_part else (call,)), meant)

    def observe(self, call: Call, reply: Json) -> None:
        for hit in self._dialect.hits(reply) if self._dialect.tool(call.tool).target else ():
            note = _Note(hit.text, frozenset(lines_in(hit.text)), ())
            if len(meant := self._meant(call)) < 2:
                self._put(meant[0] if meant else self._address(call), note, [])

    def load(self, file: Path) -> None:
        """The files of such servers are theirs alone to read."""

    def answer(self, call: Call) -> Json:
        notes = self.only(call)._notes
        return {"results": [{"id": "/".join(address.path), "memory": note.text} for address, note in notes.items()]}

    def only(self, call: Call) -> Self:
        tool, arguments, scope = self._dialect.tool(call.tool), self._dialect.arguments(call), self._dialect.scope(call)
        if tool.target:
            return self._part({address: self._notes[address] for address in self._meant(call)})
        words = strings_in([value for key, value in arguments.items() if key not in scope and not tool.query])
        asked = arguments.get(tool.query) or " ".join(words)
        return self._part(
            {
                address: note
                for address, note in self._notes.items()
                if can_meet(scope, dict(address.scope)) and matches(asked, _described(address, note))
            }
        )

    def texts(self) -> list[str]:
        return [note.text for note in self._notes.values()]

    def known_of(self, call: Call) -> list[str] | None:
        meant = self._meant(call)
        return sorted({line for address in meant for line in self._notes[address].lines}) if meant else None

    def objection(self, client: "Client", call: Call, known: list[str] | None, since: float) -> str:
        is_an_add = self._dialect.kind(call) is Kind.ADD
        present = self._present(client, call, is_exact=is_an_add)
        if present is None and not is_an_add:
            return "its target cannot be read, so healthd cannot tell whether that has changed since"
        own = lines_in(text_in(self._dialect, call)) if is_an_add else []
        for hit in present or ():
            if not set(lines_in(hit.text)) - {*own, *(known or ())}:
                continue
            if is_an_add:
                return f"the server has another note of that title, which reads: {hit.text[:200]}"
            if known is None:
                return "healthd has never seen its target, so it cannot tell whether that has changed since"
            return f"its target has changed since, and now reads: {' '.join(lines_in(hit.text))[:200]}"
        return ""

    def facts_before(self, client: "Client", call: Call) -> Json:
        return {}

    def has_landed(self, client: "Client", call: Call) -> bool:
        lines = set(lines_in(text_in(self._dialect, call)))
        return any(lines <= set(lines_in(hit.text)) for hit in self._present(client, call) or ())

    def missing(self, client: "Client", most: int | None = None) -> list[Call] | None:
        notes = [note for note in self._notes.values() if note.calls][-(most or 0) :]
        # Those of the default store go first, since a session may stay in the store that it named last.
        notes.sort(key=lambda note: bool(self._dialect.scope(note.calls[0])))
        return [call for note in notes if self._present(client, note.calls[0]) == [] for call in note.calls]

    def _edited(self, note: _Note, call: Call) -> _Note:
        text = new = text_in(self._dialect, call)
        if self._dialect.kind(call) is Kind.ADD:
            text = f"{note.text}\n{new}"
        elif old := self._dialect.arguments(call).get(self._dialect.tool(call.tool).replaces):
            text = note.text.replace(old, new) if old in note.text else new
        return _Note(text, note.lines.union(lines_in(text)), (*note.calls, call) if note.calls else ())

    def _present(self, client: "Client", call: Call, *, is_exact: bool = False) -> list[Hit] | None:
        """A server may file a title under another spelling, so the title alone is tried too."""
        tool, arguments = self._dialect.tool(call.tool), self._dialect.arguments(call)
        title = str(arguments.get(tool.target, ""))
        if not tool.folder:
            return client.look_up("fetch", title, call)
        folder = str(arguments.get(tool.folder) or "").strip("/")
        hits = client.look_up("fetch", f"{folder}/{title}" if folder else f"{title}.md", call)
        return hits if hits or is_exact else client.look_up("fetch", title, call)

    def _address(self, call: Call) -> _Address:
        tool, arguments = self._dialect.tool(call.tool), self._dialect.arguments(call)
        name = str(arguments.get(tool.target) or text_in(self._dialect, call)).removeprefix("memory://")
        parts = [*str(arguments.get(tool.folder) or "").split("/"), name] if tool.folder else name.split("/")
        path = (*filter(None, map(_slug, parts[:-1])), _slug(parts[-1].removesuffix(".md")))
        return _Address(tuple(sorted(self._dialect.scope(call).items())), path, bool(tool.folder))

    def _meant(self, call: Call) -> list[_Address]:
        """A call that names no project may mean any, unless a note was written in just that way."""
        address = self._address(call)
        alike = sorted(one for one in self._by_title.get(address.path[-1], ()) if one in self._notes)
        alike = [one for one in alike if one.may_be(address)]
        same = [one for one in alike if one.scope == address.scope]
        return same if same or address.is_whole else alike

    def _put(self, address: _Address, note: _Note, replaced: list[_Address]) -> None:
        for one in replaced:
            del self._notes[one]
        self._notes[address] = note
        self._by_title[address.path[-1]] = self._by_title.get(address.path[-1], frozenset()) | {address}

    def _part(self, notes: dict[_Address, _Note]) -> Self:
        part = type(self)(self._dialect)
        part._notes, part._by_title = dict(notes), dict(self._by_title)
        return part


def _described(address: _Address, note: _Note) -> str:
    """The title and tags are in the write that made it."""
    return "\n".join([note.text, *address.path, *strings_in([call.arguments for call in note.calls[:1]])])


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")
