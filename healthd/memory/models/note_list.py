"""What the two models of notes share. They differ in how a call names the note that it means."""

import json
import re
from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, Self, TypeVar

from fallbacks.values import strings_in
from healthd.mcp_client.messages import Call, Json
from healthd.memory.dialect import Dialect
from healthd.memory.models.base import matches

Key = TypeVar("Key")
_FRONT_MATTER = re.compile(r"\A\s*---\n.*?\n---\n", re.DOTALL)


class Note(NamedTuple):
    text: str
    calls: tuple[Call, ...]
    """The writes that make it. Empty if healthd did not see its beginning."""
    ids: frozenset[str] = frozenset()
    lines: frozenset[str] = frozenset()
    """All the lines that it may have after edits, as far as healthd has seen."""


class NoteList(ABC, Generic[Key]):
    _searches_filter = False
    """Whether a read with no query looks for the words of its `scope_in` argument too."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._notes: dict[Key, Note] = {}
        self._by_name: dict[str, Any] = {}
        """Leads from an id or a title to keys, which may have gone since."""

    @abstractmethod
    def _meant(self, call: Call) -> list[Key]:
        """The notes that the call names."""

    @abstractmethod
    def _searched(self, key: Key, scope: dict[str, str]) -> list[str]:
        """The texts of a note in which a search looks. Empty if the note is in another store."""

    @abstractmethod
    def _id_of(self, key: Key) -> str | None: ...

    def __len__(self) -> int:
        return len(self._notes)

    def copy(self) -> Self:
        return self._part(self._notes)

    def texts(self) -> list[str]:
        return [note.text for note in self._notes.values()]

    def answer(self, call: Call) -> Json:
        notes = self.only(call)._notes
        return {"results": [{"id": self._id_of(key), "memory": note.text} for key, note in notes.items()]}

    def only(self, call: Call) -> Self:
        tool = self._dialect.tool(call.tool)
        if tool.target:
            return self._part({key: self._notes[key] for key in self._meant(call)})
        arguments, scope = self._dialect.arguments(call), self._dialect.scope(call)
        unsearched = scope if self._searches_filter else (*scope, self._dialect.profile.scope_in)
        others = [value for name, value in arguments.items() if name not in unsearched]
        asked = arguments.get(tool.query) or " ".join(() if tool.query else strings_in(others))
        searched = ((key, self._searched(key, scope)) for key in self._notes)
        return self._part(
            {key: self._notes[key] for key, texts in searched if texts and matches(asked, "\n".join(texts))}
        )

    def _text_in(self, call: Call) -> str:
        text = self._dialect.arguments(call).get(self._dialect.tool(call.tool).text)
        return text if isinstance(text, str) else json.dumps(call.arguments, ensure_ascii=False)

    def _latest_written(self, most: int | None) -> list[Note]:
        return [note for note in self._notes.values() if note.calls][-(most or 0) :]

    def _part(self, notes: dict[Key, Note]) -> Self:
        part = type(self)(self._dialect)
        part._notes, part._by_name = dict(notes), dict(self._by_name)
        return part


def lines_in(text: str) -> list[str]:
    return [line.strip() for line in _FRONT_MATTER.sub("", text).splitlines() if line.strip()]


def can_meet(one: dict[str, str], other: dict[str, str]) -> bool:
    """Whether two scopes may be the same store. What one leaves out has a default, which only the server knows."""
    return all(one[key].casefold() == other[key].casefold() for key in one.keys() & other.keys())
