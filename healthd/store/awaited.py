"""Imported files and links that this machine has not had yet. Their absence is no deletion."""

import os
from pathlib import Path

from healthd.probes.files import exists
from healthd.store import Store

_TOPIC = "awaited 1"


def add(store: Store, scope: Path, path: str) -> None:
    store.notes.put(scope, _TOPIC, path, True)


def remove(store: Store, scope: Path, path: str) -> None:
    store.notes.clear(scope, _TOPIC, path)


def in_scope(store: Store, scope: Path) -> set[str]:
    rows = store.db.rows("SELECT name FROM notes WHERE scope = ? AND topic = ?", scope, _TOPIC)
    return {os.fsdecode(name) for (name,) in rows}


def without_awaited(store: Store, scope: Path, is_gone: dict[str, bool]) -> dict[str, bool]:
    """Of what a pass saw. A file that has come is no longer awaited."""
    awaited = in_scope(store, scope) if is_gone else set()
    if arrived := [path for path in awaited & is_gone.keys() if not is_gone[path]]:
        with store.db.transaction():
            for path in arrived:
                remove(store, scope, path)
    return {path: gone for path, gone in is_gone.items() if not (gone and path in awaited)} if awaited else is_gone


def awaited_links(store: Store, scope: Path) -> dict[Path, str]:
    """The text of each folder link that is still awaited."""
    links = {
        path: text
        for path, text in store.folder_links.lasting(scope).items()
        if store.notes.get(scope, _TOPIC, str(path))
    }
    still = without_awaited(store, scope, {str(path): not exists(path) for path in links})
    return {path: text for path, text in links.items() if str(path) not in still}
