"""Keep the store sound, and within its age and size. A path's newest good copy always stays, or else its newest."""

import contextlib
import time
from pathlib import Path

from healthd.errors import HealthdError
from healthd.settings import load_settings
from healthd.settings.tables import HistorySettings
from healthd.store import Store
from healthd.store.journal import JournalEntry, State
from healthd.store.reserve import size_of_file

_EVERY_SECONDS = 3600
_DAY = 86400
_SPARE_VERSIONS = """
    SELECT id, sha, seen_at, coalesce((SELECT length(data) FROM blobs WHERE blobs.sha = versions.sha), 0)
    FROM versions WHERE id NOT IN (
        SELECT coalesce(max(CASE WHEN good THEN id END), max(id)) FROM versions GROUP BY path
    ) ORDER BY id
"""


def tidy_if_due(store: Store) -> None:
    with contextlib.suppress(HealthdError, OSError):
        limits = load_settings().history
        since = abs(time.time() - store.status_files.read("upkeep").get("at", 0))
        is_over = store.db.path.stat().st_size > limits.max_mib * 2**20
        if is_over or since > min(_EVERY_SECONDS, limits.max_age_days * _DAY):
            store.status_files.post("upkeep", {"at": time.time()})
            store.db.verify()
            prune(store, limits)


def prune(store: Store, limits: HistorySettings) -> int:
    """Returns the bytes freed. A journal entry and its backup go together, so `undo` never offers a lost one."""
    now, before = time.time(), size_of(store)
    excess = before - limits.max_mib * 2**20
    oldest = now - limits.max_age_days * _DAY
    dropped = []
    with store.db.transaction():
        for number, sha, seen_at, size in store.db.rows(_SPARE_VERSIONS):
            if seen_at < oldest or excess > 0:
                store.versions.drop(number, sha)
                excess -= size
        entries = store.journal.oldest_first()
        latest = {entry.path: entry.id for entry in entries}
        for entry in entries:
            # Size alone never takes a path's latest change: that is the one a person wants to undo.
            over = excess > 0 and entry.id != latest[entry.path]
            if (entry.at < oldest or over) and entry.state is not State.PENDING and not entry.set_aside_for:
                _drop(store, entry)
                dropped.append(entry)
                excess -= size_of_file(store.backups.find(entry.backup)) if entry.backup else 0
        store.db.write("DELETE FROM marks WHERE kind IN ('reset', 'caveat') AND at < ?", now - 2 * _DAY)
        for table in ("deletions", "folder_links"):
            store.db.write(f"DELETE FROM {table} WHERE until < ?", oldest)
    _remove_backups(store, dropped)
    named = {Path(entry.backup).name for entry in entries if entry.backup}
    for file in [
        *store.backups.folder.glob("*"),
        *store.home.glob("resolved/*"),
        *store.db.set_aside_files(),
    ]:
        if file.name not in named and file.lstat().st_ctime < oldest:
            file.unlink(missing_ok=True)
    return max(0, before - size_of(store))


def purge(store: Store, scope: Path) -> None:
    """Everything that the store holds of one scope."""
    with store.db.transaction():
        for number, sha in store.db.rows("SELECT id, sha FROM versions WHERE scope = ?", scope):
            store.versions.drop(number, sha)
        entries = store.journal.in_scope(scope)
        for entry in entries:
            _drop(store, entry)
        for table in ("marks", "notes", "deletions", "folder_links"):
            store.db.write(f"DELETE FROM {table} WHERE scope = ?", scope)
    _remove_backups(store, entries)


def size_of(store: Store) -> int:
    return sum(map(size_of_file, [store.db.path, *store.backups.folder.glob("*")]))


def _drop(store: Store, entry: JournalEntry) -> None:
    store.journal.drop(entry)
    store.versions.release(entry.after.fingerprint)


def _remove_backups(store: Store, entries: list[JournalEntry]) -> None:
    for entry in entries:
        if entry.backup:
            store.backups.find(entry.backup).unlink(missing_ok=True)
