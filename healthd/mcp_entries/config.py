"""A file that names MCP servers. Entries go in and out in the usual shape, whatever the file's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.documents import parsed, table_at
from healthd.mcp_entries.shape import EntryShape
from healthd.model import FileState, Kind
from healthd.probes.files import read_state, signature, signature_of

_USUAL_DEPTH = 3
_MOST_READINGS = 1024


@dataclass(frozen=True)
class McpConfig:
    agent: str
    path: Path
    format: Format
    shape: EntryShape
    table: tuple[str, ...]
    """The keys that lead to the table of name to entry. There are none where the whole file is that table."""
    in_project: bool = False
    """The file comes with the repository: teammates share it, and it is not trusted."""
    private: "McpConfig | None" = None
    """Where an entry for this user alone overrides a shared one of the same name."""

    def entries(self) -> dict[str, Any]:
        """Empty if the file is damaged, which is another check's to report."""
        return {name: self.shape.to_usual(entry) for name, entry in self._as_written().items()}

    def entries_in(self, document: Any) -> dict[str, Any]:
        return {name: self.shape.to_usual(entry) for name, entry in table_at(document, *self.table).items()}

    def with_entry(self, data: bytes, name: str, entry: dict[str, Any] | None) -> bytes:
        """The file's bytes with this entry, or with none. It is set key by key, so that comments inside it stay."""
        from fallbacks.editing import remove_value, set_value

        keys, present = (*self.table, name), self._as_written().get(name)
        if entry is None:
            return remove_value(data, self.format, keys)
        wanted = self.shape.from_usual(entry, like=present)
        if present is None:
            return set_value(data, self.format, keys, wanted)
        for key, value in wanted.items():
            data = set_value(data, self.format, (*keys, key), value)
        for key in present.keys() - wanted.keys():
            data = remove_value(data, self.format, (*keys, key))
        return data

    def entries_if_sound(self) -> dict[str, Any] | None:
        """None while the file is damaged or half written."""
        return self.entries() if _reading_of(self).is_sound else None

    def _as_written(self) -> dict[str, Any]:
        return _reading_of(self).tables.get(self.table, {})


class _Reading(NamedTuple):
    """One large and busy file can hold a table for each workspace, so it is parsed once for them all."""

    signature: int | None
    sha: str
    is_sound: bool
    depth: int
    tables: dict[tuple[str, ...], dict[str, Any]]


_READINGS: dict[tuple[Path, Format, str], _Reading] = {}
"""By the last key of the tables."""


def note_rewrite(path: Path, earlier_sha: str, state: FileState, before: Any, after: Any) -> None:
    """Spares reading the file again, if the parts that differ between two versions name the same servers."""
    for key, reading in _READINGS.copy().items():
        if key[0] == path and reading.sha == earlier_sha:
            old, new = (repr(_tables_in(part, reading.depth, key[2])) for part in (before, after))
            if old == new:
                _READINGS[key] = reading._replace(signature=signature_of(state), sha=state.sha)


def _reading_of(config: McpConfig) -> _Reading:
    key, now = (config.path, config.format, "".join(config.table[-1:])), signature(config.path)
    reading = _READINGS.get(key)
    if reading is None or reading.signature != now or reading.depth < len(config.table):
        state, depth = read_state(config.path), max(_USUAL_DEPTH, len(config.table))
        document = parsed(state.data, config.format)
        is_sound = now is None or document is not None
        read_as = signature_of(state) if state.kind is Kind.FILE else now
        reading = _Reading(read_as, state.sha, is_sound, depth, _tables_in(document, depth, key[2]))
        if len(_READINGS) >= _MOST_READINGS:
            _READINGS.clear()
        _READINGS[key] = reading
    return reading


def _tables_in(document: Any, depth: int, last: str) -> dict[tuple[str, ...], dict[str, Any]]:
    level: dict[tuple[str, ...], dict[str, Any]] = {(): table_at(document)}
    if not last:
        return level
    tables: dict[tuple[str, ...], dict[str, Any]] = {}
    for left in reversed(range(depth)):
        tables |= {(*keys, last): table for keys, value in level.items() if (table := table_at(value, last))}
        if left:
            level = {
                (*keys, key): one for keys, up in level.items() for key, one in up.items() if isinstance(one, dict)
            }
    return tables
