"""Keep the store sound, and within its age and size. A path's newest version and its last good copy always stay."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from healthd.errors import HealthdError
from healthd.settings import load_settings
from healthd.settings.tables import HistorySettings
from healthd.store import Store
from healthd.store.database import as_path
from healthd.store.journal import JournalEntry, State
from healthd.store.reserve import size_of_file
from healthd.store.thinning import Life, Worth, lives_of

EDITORS_SAVE_SECONDS = 1.0
"""An editor that saves by renaming leaves its file missing for less than this."""
_EVERY_SECONDS = 3600
_DAY = 86400
_GROWTH = 0.05
"""The share of its limit by which a store that could not get under it must grow before it is pruned again."""


def tidy_if_due(store: Store) -> None:
    with contextlib.suppress(HealthdError, OSError):
        limits, last = load_settings().history, store.status_files.read("upkeep")
        limit = limits.max_mib * 2**20
        is_time = abs(time.time() - last.get("at", 0)) > min(_EVERY_SECONDS, limits.max_age_days * _DAY)
        left = last.get("left", 0) if last.get("limit") == limit else 0
        size = size_of_file(store.db.path)
        if is_time or size > max(limit, left + limit * _GROWTH):
            facts = {"at": time.time() if is_time else last["at"], "limit": limit}
            # Before the work too, so that other commands do not join in, or repeat a failure.
            store.status_files.post("upkeep", {**facts, "left": size})
            if is_time:
                store.db.verify()
            prune(store, limits)
            store.status_files.post("upkeep", {**facts, "left": size_of_file(store.db.path)})


def prune(store: Store, limits: HistorySettings) -> int:
    """Returns the bytes freed. A journal entry and its backup go together, so `undo` never offers a lost one."""
    now, before = time.time(), size_of(store)
    oldest = now - limits.max_age_days * _DAY
    with store.db.transaction():
        for life in _lives(store, limits):
            if life.until < oldest and life.worth is not Worth.NEEDED:
                store.versions.drop(life.id, life.sha)
        acts = _acts(store)
        expired = [entry for act in acts if act[-1].at < oldest and _may_go(act) for entry in act]
        for entry in expired:
            _drop(store, entry)
        store.db.write("DELETE FROM marks WHERE kind IN ('reset', 'caveat') AND at < ?", now - 2 * _DAY)
        _prune_outline(store, oldest, max(oldest, now - _DAY), limits.max_versions)
    _remove_backups(store, expired)
    named = {Path(entry.backup).name for act in acts for entry in act if entry.backup}
    for file in [
        *store.backups.folder.glob("*"),
        *store.home.glob("resolved/*"),
        *store.db.set_aside_files(),
    ]:
        if file.name not in named and file.lstat().st_ctime < oldest:
            file.unlink(missing_ok=True)
    if (size := size_of(store)) > limits.max_mib * 2**20:
        _shrink(store, limits, size)
    return max(0, before - size_of(store))


def _lives(store: Store, limits: HistorySettings) -> Iterator[Life]:
    """Of each path that has more than one version."""
    for (path,) in store.db.rows("SELECT path FROM versions GROUP BY path HAVING count(*) > 1"):
        yield from lives_of(store, as_path(path), limits.max_versions)


def _acts(store: Store) -> list[list[JournalEntry]]:
    """The journal by change set, since half of a set could not be undone."""
    acts: dict[str | int, list[JournalEntry]] = {}
    for entry in store.journal.oldest_first():
        acts.setdefault(entry.change_set or entry.id, []).append(entry)
    return list(acts.values())


def _may_go(act: list[JournalEntry]) -> bool:
    return not any(entry.state is State.PENDING or entry.set_aside_for for entry in act)


def _prune_outline(store: Store, oldest: float, oldest_save: float, most: int) -> None:
    # A link that was deleted can still be brought back, as a file can.
    deleted = "SELECT number FROM (SELECT rowid AS number, batch, max(at) FROM folder_links GROUP BY scope, path)"
    store.db.write(
        f"DELETE FROM folder_links WHERE until < ? AND rowid NOT IN ({deleted} WHERE batch NOT NULL)", oldest
    )
    store.db.write("DELETE FROM deletions WHERE until < ? AND until - at < ?", oldest_save, EDITORS_SAVE_SECONDS)
    # A version from before a deletion would seem to have stood through it, so the two go together.
    store.db.write(
        """DELETE FROM deletions WHERE rowid IN (
            SELECT number FROM (
                SELECT rowid AS number, path, at, row_number() OVER (PARTITION BY path ORDER BY at DESC) AS place
                FROM deletions WHERE until < ?
            ) AS old
            WHERE place > ? OR NOT EXISTS (SELECT 1 FROM versions WHERE path = old.path AND at <= old.at)
        )""",
        oldest,
        most,
    )


def _shrink(store: Store, limits: HistorySettings, size: int) -> None:
    from healthd.store.shrinking import what_to_lose

    with store.db.transaction():
        acts = _acts(store)
        latest = {number for (number,) in store.db.rows("SELECT max(id) FROM journal GROUP BY path")}
        # Size alone never takes a path's latest change: that is the one a person wants to undo.
        spare = [act for act in acts if _may_go(act) and all(entry.id not in latest for entry in act)]
        losses = what_to_lose(store, list(_lives(store, limits)), spare, size, limits.max_mib * 2**20)
        entries = [entry for loss in losses for entry in loss.entries]
        for entry in entries:
            _drop(store, entry)
        for loss in losses:
            for life in loss.lives:
                # The others keep their rows, so that a restore says what it lacks instead of giving another version.
                if life.worth < Worth.LASTING:
                    store.versions.drop(life.id, life.sha)
            if loss.lives:
                store.versions.discard(loss.lives[0].sha)
    _remove_backups(store, entries)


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
