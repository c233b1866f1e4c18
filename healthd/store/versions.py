"""Each guarded file as it was seen. A version stands from its `at` until the next one's, or a deletion."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from healthd.model import FileState, Kind
from healthd.store.blobs import Blobs
from healthd.store.database import WITHIN, as_path, within

_FIXED = "path, good, sha, size, at"
_SEEN = "link, mode, uid, gid, inode, mtime_ns, git_oid, seen_at"
"""The columns that change when the same bytes are seen again."""
_AT_ONCE = 500


class Version(NamedTuple):
    id: int
    path: str
    good: bool
    """False for a suspected wipe, a broken edit, or one that its agent refuses."""
    sha: str
    size: int
    at: float
    link: str | None
    mode: int | None
    owner: tuple[int, int] | None
    inode: int
    mtime_ns: int
    git_oid: str | None
    """What git's index held for the path when this version was last seen there."""
    seen_at: float

    def describes(self, state: FileState, git_oid: str | None) -> bool:
        mine = (self.link, self.mode, self.owner, self.inode, self.mtime_ns, self.git_oid)
        return mine == (state.link, state.mode, state.owner, state.inode, state.mtime_ns, git_oid)

    def as_state(self, data: bytes = b"") -> FileState:
        return FileState(Kind.FILE, data, mode=self.mode, owner=self.owner)


class Versions(Blobs):
    def last_good(self, path: Path) -> Version | None:
        return self.last_good_of([path]).get(str(path))

    def last_good_of(self, paths: Sequence[Path]) -> dict[str, Version]:
        found = {}
        for start in range(0, len(paths), _AT_ONCE):
            some = paths[start : start + _AT_ONCE]
            newest = f"SELECT max(id) FROM versions WHERE good AND path IN ({_slots(some)})"
            for version in self._select(f"id IN ({newest} GROUP BY path)", *some):
                found[version.path] = version
        return found

    def last_good_bytes(self, path: Path) -> bytes | None:
        version = self.last_good(path)
        return self.read(version.sha) if version else None

    def of(self, path: Path) -> list[Version]:
        """Newest first."""
        return self._select("path = ? ORDER BY id DESC", path)

    def under(self, folder: Path) -> list[Version]:
        """Of a file, or of all in a folder, whatever their scope. Oldest first."""
        return self._select(f"{WITHIN} ORDER BY id", *within(folder))

    def in_scope(self, scope: Path) -> list[Version]:
        """Oldest first."""
        return self._select("scope = ? ORDER BY id", scope)

    def scopes_under(self, folder: Path) -> list[Path]:
        rows = self._db.rows(f"SELECT DISTINCT scope FROM versions WHERE {WITHIN}", *within(folder))
        return [as_path(scope) for (scope,) in rows]

    def paths_in(self, scope: Path) -> list[Path]:
        return [as_path(row[0]) for row in self._db.rows("SELECT DISTINCT path FROM versions WHERE scope = ?", scope)]

    def knows(self, scope: Path) -> bool:
        return bool(self._db.rows("SELECT 1 FROM versions WHERE scope = ? LIMIT 1", scope))

    def add(
        self,
        scope: Path,
        path: Path,
        state: FileState,
        git_oid: str | None,
        *,
        good: bool = True,
        copy: bool = True,
    ) -> None:
        """Record `state` as the newest version. Without `copy`, only its hash and link are kept."""
        with self._db.transaction():
            if copy:
                self.keep_bytes(state)
            uid, gid = state.owner or (None, None)
            link = None if state.link is None else os.fsencode(state.link)
            seen = (scope, link, state.mode, uid, gid, str(state.inode), str(state.mtime_ns), git_oid, time.time())
            newest = self._select("path = ? ORDER BY id DESC LIMIT 1", path)
            if [(one.good, one.sha, one.link, one.mode) for one in newest] == [
                (good, state.sha, state.link, state.mode)
            ]:
                update = f"UPDATE versions SET (scope, {_SEEN}) = ({_slots(seen)}) WHERE id = ?"
                self._db.write(update, *seen, newest[0].id)
            else:
                row = (path, good, state.sha, len(state.data), time.time(), *seen)
                self._db.write(f"INSERT INTO versions ({_FIXED}, scope, {_SEEN}) VALUES ({_slots(row)})", *row)

    def demote(self, path: Path, sha: str) -> None:
        self._db.write("UPDATE versions SET good = 0 WHERE path = ? AND sha = ?", path, sha)

    def drop(self, version_id: int, sha: str) -> None:
        self._db.write("DELETE FROM versions WHERE id = ?", version_id)
        self.release(sha)

    def _select(self, where: str, *values: object) -> list[Version]:
        rows = self._db.rows(f"SELECT id, {_FIXED}, {_SEEN} FROM versions WHERE {where}", *values)
        return [_version(row) for row in rows]


def _slots(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))


def _version(row: Any) -> Version:
    number, path, good, sha, size, at, link, mode, uid, gid, inode, mtime_ns, git_oid, seen_at = row
    link = None if link is None else os.fsdecode(link)
    owner = None if uid is None else (uid, gid)
    what = (number, os.fsdecode(path), bool(good), sha, size, at)
    return Version(*what, link, mode, owner, int(inode), int(mtime_ns), git_oid, seen_at)
