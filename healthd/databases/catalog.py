"""Which databases a scope has, or had."""

import re
from collections.abc import Iterator
from pathlib import Path

from healthd.layouts.databases import SUFFIXES, Databases, is_database
from healthd.mcp_entries.config import McpConfig
from healthd.probes import globs
from healthd.probes.files import exists, has_content, is_within
from healthd.workspace.scope import Scope

TOPIC = "database 1"
"""Of the note that holds each one's record."""


def databases_of(scope: Scope) -> Iterator[tuple[Path, Databases]]:
    """Those that are there, and then those that are gone but have a snapshot."""
    kinds, seen = _kinds(scope), set()
    for look in (_present, _gone) if kinds else ():
        for name, kind in look(scope, kinds):
            if name not in seen and (not kind.is_numbered or _numbered(name)) and not scope.inventory.ignores(name):
                seen.add(name)
                yield Path(name), kind


def kind_of(scope: Scope, path: Path) -> Databases:
    """Also of one that nothing declares any more."""
    return next((kind for kind in _kinds(scope) if _matches(kind, str(path))), Databases(path.parent, path.name))


def is_superseded(path: Path, others: list[Path]) -> bool:
    own = _numbered(str(path))
    numbered = filter(None, map(_numbered, map(str, others)))
    return own is not None and any(stem == own[0] and number > own[1] for stem, number in numbered)


def _kinds(scope: Scope) -> list[Databases]:
    return [*scope.inventory.declared(Databases), *_of_memory_servers(scope)]


def _present(_scope: Scope, kinds: list[Databases]) -> Iterator[tuple[str, Databases]]:
    for kind in kinds:
        if exists(kind.folder):
            for name in sorted(globs.find(str(kind.folder), globs.split(kind.pattern), lambda *_: None)):
                yield name, kind


def _gone(scope: Scope, kinds: list[Databases]) -> Iterator[tuple[str, Databases]]:
    # The outline is only as new as the last survey, and an imported history has no records.
    names = {*filter(is_database, scope.outline.gone), *scope.store.notes.on(scope.key, TOPIC)}
    for name in sorted(name for name in names if not has_content(Path(name))):
        if scope.store.versions.last_good(Path(name)):
            yield from ((name, kind) for kind in kinds if _matches(kind, name))


def _matches(kind: Databases, name: str) -> bool:
    below = name[len(str(kind.folder).rstrip("/")) + 1 :].split("/")
    return is_within(name, kind.folder) and globs.path_matches(below, globs.split(kind.pattern))


def _numbered(name: str) -> tuple[str, int] | None:
    found = re.fullmatch(r"(?s)(.+)_([0-9]{1,9})\.\w+", name)
    return (found[1], int(found[2])) if found else None


def _of_memory_servers(scope: Scope) -> Iterator[Databases]:
    entries = [*(one.entries() for one in scope.inventory.declared(McpConfig)), scope.settings.memory.servers]
    written = str(entries).lower()
    if any(suffix in written for suffix in SUFFIXES):
        from healthd.databases.memory_stores import memory_stores

        yield from memory_stores(scope)
