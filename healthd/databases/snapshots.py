"""Keep snapshots as versions of their databases, within a number and a total size."""

import contextlib
import functools
import itertools
import os
import re
import shutil
import sqlite3
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from healthd.databases.census import quoted, tables_in
from healthd.databases.reading import Reader
from healthd.databases.records import Job, Record
from healthd.errors import describe
from healthd.model import FileState, Kind
from healthd.probes.disks import in_words
from healthd.store import Store, StoreError, Version

_NEWEST_KEPT, _MOST_KEPT = 3, 40
_SPARE_BYTES = 16 * 2**20
_IS_A_SNAPSHOT = " OR ".join(f"CAST(path AS TEXT) LIKE '%.{end}'" for end in ("db", "sqlite", "sqlite3"))


class _NoRoom(Exception):
    pass


def take_snapshot(job: Job, record: Record, reader: Reader, copy: sqlite3.Connection) -> Record:
    """`copy` is what SQLite's backup made, and was found sound."""
    record = record._replace(copied=job.signature, copied_at=job.now, sha="")
    if reader.whole_size > job.most_bytes:
        size, limit = in_words(reader.whole_size), in_words(job.most_bytes)
        return record._replace(left_out=f"it takes {size}, and `max_mib` under [databases] allows {limit}")
    try:
        is_partial = not job.keeps_secrets and _clear_secrets(job, copy)
        state = _state_of(job, copy.serialize())
        _keep(job, state, is_good=record.full is None)
    except sqlite3.Error as error:
        return record._replace(left_out=f"its credentials could not be left out of one ({error})")
    except _NoRoom:
        return record._replace(
            left_out="snapshots may take only half of `max_mib` under [history], and that is used up"
        )
    except (StoreError, OSError) as error:
        return record._replace(copied=0, left_out=f"it could not be stored: {describe(error).rstrip('.')}")
    rows = record.seen.rows if record.seen else 0
    return record._replace(sha=state.sha, copied_rows=rows, left_out="", is_partial=is_partial)


def read_snapshot(job: Job, sha: str) -> bytes:
    with contextlib.suppress(StoreError):
        return _store(job.store).versions.read(sha) or b""
    return b""


@functools.cache
def _store(home: str) -> Store:
    return Store(Path(home))


def _clear_secrets(job: Job, copy: sqlite3.Connection) -> bool:
    """Returns whether there were any."""
    names = tables_in(copy)
    steps = [(sql, name) for pattern, sql in job.secrets for name in names if re.fullmatch(pattern, name)]
    if not steps:
        return False
    copy.create_function("regexp", 2, lambda pattern, text: re.match(pattern, str(text)) is not None)
    for pragma in ("foreign_keys = ON", "temp_store = MEMORY"):
        copy.execute(f"PRAGMA {pragma}")
    for sql, name in steps:
        copy.execute(sql.replace("{table}", quoted(name)))
    # Free pages still hold what was deleted, now or earlier.
    copy.execute("VACUUM")
    return copy.total_changes > 0


def _state_of(job: Job, data: bytes) -> FileState:
    status = os.stat(job.real)
    link = os.readlink(job.path) if os.path.islink(job.path) else None
    owner = (status.st_uid, status.st_gid)
    return FileState(Kind.FILE, data, link, stat.S_IMODE(status.st_mode), owner, status.st_ino, status.st_mtime_ns)


def _keep(job: Job, state: FileState, *, is_good: bool) -> None:
    store, path = _store(job.store), Path(job.path)
    if shutil.disk_usage(store.db.path.parent).free < 2 * len(state.data) + _SPARE_BYTES:
        raise OSError("the disk is nearly full")
    with store.db.transaction():
        store.versions.add(Path(job.scope), path, state, job.git_oid, good=is_good)
        for version in _thinned(store.versions.of(path)):
            store.versions.drop(version.id, version.sha)
        _make_room(store, job.room)


def _thinned(versions: list[Version]) -> Iterator[Version]:
    """The newest few stay, and each day's last, and one that is over twice the size of the next."""
    last_good = next((one for one in versions if one.good), None)
    kept = 1
    for newer, older in itertools.pairwise(versions):
        ends_a_day = time.localtime(older.at)[:3] != time.localtime(newer.at)[:3]
        is_wanted = kept < _NEWEST_KEPT or ends_a_day or older.size > 2 * newer.size
        if older is last_good or (is_wanted and kept < _MOST_KEPT):
            kept += 1
        else:
            yield older


def _make_room(store: Store, room: float) -> None:
    """The oldest go first, but never a database's last good one. Raises _NoRoom, which takes the new one back."""
    of_databases = f"FROM versions WHERE ({_IS_A_SNAPSHOT})"
    used = f"SELECT coalesce(sum(length(data)), 0) FROM blobs WHERE sha IN (SELECT sha {of_databases})"
    needed = f"SELECT max(id) {of_databases} GROUP BY path, good"
    spare = store.db.rows(f"SELECT id, sha {of_databases} AND id NOT IN ({needed}) ORDER BY id DESC")
    while store.db.rows(used)[0][0] > room:
        if not spare:
            raise _NoRoom
        store.versions.drop(*spare.pop())
