"""A file that names MCP servers. Entries go in and out in the usual shape, whatever the file's own."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.documents import parsed, table_at
from healthd.mcp_entries.shape import EntryShape
from healthd.probes.files import read_state, signature


@dataclass(frozen=True)
class McpConfig:
    agent: str
    path: Path
    format: Format
    shape: EntryShape
    table: tuple[str, ...]
    """The keys that lead to the table of name to entry."""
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
        wanted = self.shape.from_usual(entry)
        if present is None:
            return set_value(data, self.format, keys, wanted)
        for key, value in wanted.items():
            data = set_value(data, self.format, (*keys, key), value)
        for key in present.keys() - wanted.keys():
            data = remove_value(data, self.format, (*keys, key))
        return data

    def _as_written(self) -> dict[str, Any]:
        tables = _tables_in(self.path, self.format, len(self.table), self.table[-1], signature(self.path))
        return tables.get(self.table, {})


@functools.lru_cache(maxsize=256)
def _tables_in(
    path: Path, format: Format, depth: int, last: str, _signature: int | None
) -> dict[tuple[str, ...], dict[str, Any]]:
    """One large and busy file can hold a table for each workspace, so it is parsed once for them all."""
    level: dict[tuple[str, ...], Any] = {(): parsed(read_state(path).data, format)}
    for _ in range(depth):
        level = {(*keys, key): value for keys, table in level.items() for key, value in table_at(table).items()}
    return {keys: table for keys, table in level.items() if keys[-1] == last and isinstance(table, dict) and table}
