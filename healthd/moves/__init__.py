"""Projects that have moved: healthd's own state follows by itself, and their agents' on consent."""

import time
from pathlib import Path

from healthd.store import Store
from healthd.workspace.identity import MOVED_FROM


def note_move(store: Store, old: Path, new: Path, *, seen: float | None = None, key: Path | None = None) -> None:
    """The project at `new` was at `old`, so its agents may still keep sessions and memory under that path.

    `seen` is a time at which it is known to have been there, and None if that was on another machine.
    `key` names its scope in the store, if `new` does not.
    """
    key = key or new
    if old == new or (seen is None and store.notes.get(key, MOVED_FROM, str(old))):
        return
    with store.db.transaction():
        store.notes.clear(key, MOVED_FROM, str(new))
        store.notes.put(key, MOVED_FROM, str(old), {"at": time.time(), "seen": seen, "closed": []})
