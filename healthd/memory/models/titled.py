"""Memory as documents, which the server knows by a title, in a folder, in a project."""

import re
from typing import NamedTuple

from fallbacks.values import strings_in
from healthd.mcp_client.messages import Call, Json
from healthd.memory.client import Client
from healthd.memory.dialect import Hit
from healthd.memory.models.note_list import Note, NoteList, can_meet, lines_in
from healthd.memory.profiles import Kind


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


class Titled(NoteList[_Address]):
    _searches_filter = True

    def apply(self, call: Call, facts: Json) -> None:
        kind, tool = self._dialect.kind(call), self._dialect.tool(call.tool)
        text, address, meant = self._text_in(call), self._address(call), self._meant(call)
        if kind is Kind.WIPE:
            self._notes, self._by_name = {}, {}
        elif kind is Kind.DELETE:
            for one in meant:
                del self._notes[one]
        elif kind in (Kind.READ, Kind.DIRECT) or (kind is Kind.OVERWRITE and not tool.text):
            return
        elif (tool.adds_if or tool.kind is Kind.OVERWRITE) and meant:
            self._notes[meant[0]] = self._edited(self._notes[meant[0]], call)
        elif kind is Kind.OVERWRITE or not meant:
            is_a_part = tool.kind is kind is Kind.OVERWRITE
            self._put(address, Note(text, () if is_a_part else (call,), lines=frozenset(lines_in(text))), meant)

    def observe(self, call: Call, reply: Json) -> None:
        for hit in self._dialect.hits(reply) if self._dialect.tool(call.tool).target else ():
            note = Note(hit.text, (), lines=frozenset(lines_in(hit.text)))
            if len(meant := self._meant(call)) < 2:
                self._put(meant[0] if meant else self._address(call), note, [])

    def known_of(self, call: Call) -> list[str] | None:
        meant = self._meant(call)
        return sorted({line for address in meant for line in self._notes[address].lines}) if meant else None

    def objection(self, client: Client, call: Call, known: list[str] | None, since: float) -> str:
        is_an_add = self._dialect.kind(call) is Kind.ADD
        present = self._present(client, call, is_exact=is_an_add)
        if present is None and not is_an_add:
            return "its target cannot be read, so healthd cannot tell whether that has changed since"
        own = lines_in(self._text_in(call)) if is_an_add else []
        for hit in present or ():
            if not set(lines_in(hit.text)) - {*own, *(known or ())}:
                continue
            if is_an_add:
                return f"the server has another note of that title, which reads: {hit.text[:200]}"
            if known is None:
                return "healthd has never seen its target, so it cannot tell whether that has changed since"
            return f"its target has changed since, and now reads: {' '.join(lines_in(hit.text))[:200]}"
        return ""

    def has_landed(self, client: Client, call: Call) -> bool:
        lines = set(lines_in(self._text_in(call)))
        return any(lines <= set(lines_in(hit.text)) for hit in self._present(client, call) or ())

    def missing(self, client: Client, most: int | None = None) -> list[Call] | None:
        # Those of the default store go first, since a session may stay in the store that it named last.
        notes = sorted(self._latest_written(most), key=lambda note: bool(self._dialect.scope(note.calls[0])))
        return [call for note in notes if self._present(client, note.calls[0]) == [] for call in note.calls]

    def _edited(self, note: Note, call: Call) -> Note:
        text = new = self._text_in(call)
        if self._dialect.kind(call) is Kind.ADD:
            text = f"{note.text}\n{new}"
        elif old := self._dialect.arguments(call).get(self._dialect.tool(call.tool).replaces):
            text = note.text.replace(old, new) if old in note.text else new
        return Note(text, (*note.calls, call) if note.calls else (), lines=note.lines.union(lines_in(text)))

    def _present(self, client: Client, call: Call, *, is_exact: bool = False) -> list[Hit] | None:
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
        name = str(arguments.get(tool.target) or self._text_in(call)).removeprefix("memory://")
        parts = [*str(arguments.get(tool.folder) or "").split("/"), name] if tool.folder else name.split("/")
        path = (*filter(None, map(_slug, parts[:-1])), _slug(parts[-1].removesuffix(".md")))
        return _Address(tuple(sorted(self._dialect.scope(call).items())), path, bool(tool.folder))

    def _meant(self, call: Call) -> list[_Address]:
        """A call that names no project may mean any, unless a note was written in just that way."""
        address = self._address(call)
        alike = sorted(one for one in self._by_name.get(address.path[-1], ()) if one in self._notes)
        alike = [one for one in alike if one.may_be(address)]
        same = [one for one in alike if one.scope == address.scope]
        return same if same or address.is_whole else alike

    def _put(self, address: _Address, note: Note, replaced: list[_Address]) -> None:
        for one in replaced:
            del self._notes[one]
        self._notes[address] = note
        self._by_name[address.path[-1]] = self._by_name.get(address.path[-1], frozenset()) | {address}

    def _searched(self, key: _Address, scope: dict[str, str]) -> list[str]:
        """The title and tags are in the write that made it."""
        note = self._notes[key]
        texts = [note.text, *key.path, *strings_in([call.arguments for call in note.calls[:1]])]
        return texts if can_meet(scope, dict(key.scope)) else []

    def _id_of(self, key: _Address) -> str:
        return "/".join(key.path)


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")
