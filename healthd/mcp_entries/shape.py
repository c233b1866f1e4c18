"""How an agent spells an MCP entry. All other code sees the usual shape, which is that of `.mcp.json`."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from healthd.documents import at, list_at, table_at

_ABSENT = object()
_OF_A_TRANSPORT = ("type", "command", "args", "env", "cwd", "url", "headers")


@dataclass(frozen=True, eq=False)
class EntryShape:
    table: tuple[str, ...] = ("mcpServers",)
    """The keys that lead to the table of entries."""
    keys: Mapping[str, str] = field(default_factory=dict)
    """Its own names for the usual keys, with a dot where it nests one: `{"env": "transport.variables"}`."""
    has_one_list: bool = False
    """The program and its arguments are one list, under the key for `command`."""
    may_nest_in: str = ""
    """A key under which an entry may hold how its server is reached. An entry that does is written back so."""
    types: Mapping[str, str] = field(default_factory=dict)
    """Its own values of `type` for the usual ones. Of several with one name, the first is what it is read as."""
    has_bare_variables: bool = False
    """It spells a variable `{env:NAME}`, with no dollar sign."""

    def synonyms(self) -> list[tuple[str, str]]:
        """Each of its own keys, without the tables that it lies in, and the usual key for it."""
        return [(self.table[-1], "mcpServers"), *((own.rpartition(".")[2], usual) for usual, own in self.keys.items())]

    def to_usual(self, entry: Any) -> Any:
        entry = _renamed(entry, [(own, usual) for usual, own in self._keys_of(entry).items()])
        if self.has_bare_variables:
            entry = _respelled(entry, "{env:", "${env:")
        if (usual := next((one for one, own in self.types.items() if own == at(entry, "type")), None)) is not None:
            entry["type"] = usual
        if self.has_one_list and (words := list_at(entry, "command")):
            return {**entry, "command": words[0], "args": words[1:]}
        return entry

    def from_usual(self, entry: dict[str, Any], like: Any = None) -> Any:
        """`like` is the entry that it replaces, as written."""
        if self.has_one_list and "command" in entry:
            others = {key: value for key, value in entry.items() if key != "args"}
            entry = {**others, "command": [entry["command"], *list_at(entry, "args")]}
        if isinstance(usual := entry.get("type"), str) and usual in self.types:
            entry = {**entry, "type": self.types[usual]}
        if self.has_bare_variables:
            entry = _respelled(entry, "${env:", "{env:")
        return _renamed(entry, self._keys_of(like).items())

    def _keys_of(self, entry: Any) -> Mapping[str, str]:
        if self.may_nest_in and table_at(entry, self.may_nest_in):
            return {key: f"{self.may_nest_in}.{key}" for key in _OF_A_TRANSPORT}
        return self.keys


def _respelled(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _respelled(one, old, new) for key, one in value.items()}
    if isinstance(value, list):
        return [_respelled(one, old, new) for one in value]
    return value.replace(old, new) if isinstance(value, str) else value


def _renamed(entry: Any, names: Iterable[tuple[str, str]]) -> Any:
    entry = copy.deepcopy(entry)
    # All are taken out first, since one key's new name may be another's old one.
    values = {new: _take(entry, *old.split(".")) for old, new in names}
    for name, value in values.items():
        if value is not _ABSENT:
            *tables, key = name.split(".")
            target = entry
            for table in tables:
                target[table] = table_at(target, table)
                target = target[table]
            target[key] = value
    return entry


def _take(table: Any, key: str, *inner: str) -> Any:
    """A table that this leaves empty goes too."""
    if not inner:
        return table_at(table).pop(key, _ABSENT)
    value = _take(table_at(table, key), *inner)
    if value is not _ABSENT and not table[key]:
        del table[key]
    return value
