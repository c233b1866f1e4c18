"""Imported files and links that this machine has not had yet. Their absence is no deletion."""

import contextlib
import os
from pathlib import Path

from healthd.probes.files import exists
from healthd.store import Store, StoreError

_TOPIC = "awaited 1"


def add(store: Store, scope: Path, path: str) -> None:
    store.notes.put(scope, _TOPIC, path, True)


def remove(store: Store, scope: Path, path: str) -> None:
    store.notes.clear(scope, _TOPIC, path)


def still_absent(store: Store, scope: Path) -> set[str]:
    """Those that have come are awaited no longer."""
    rows = store.db.rows("SELECT name FROM notes WHERE scope = ? AND topic = ?", scope, _TOPIC)
    paths = {os.fsdecode(name) for (name,) in rows}
    if arrived := set(filter(exists, paths)):
        with contextlib.suppress(StoreError), store.db.transaction():
            for path in arrived:
                remove(store, scope, path)
    return paths - arrived
