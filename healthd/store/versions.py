"""Each guarded file as it was seen. A version stands from its `at` until the next one's, or a deletion."""

import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from healthd.model import FileState, Kind
from healthd.store.blobs import Blobs
from healthd.store.database import WITHIN, as_path, within

_FIXED = "path, good, sha, size, at"
_SEEN = "link, mode, uid, gid, inode, mtime_ns, git_oid, seen_at, signature"
"""The columns that are written anew when the same version is seen again."""
_AT_ONCE = 500


class Version(NamedTuple):
    id: int
    path: str
    good: bool
    """False for a suspected wipe, a broken edit, an emptied file, or one that its agent refuses."""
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
    signature: int | None = None
    """While the file has this one, it need not be read to know that it is this version."""

    @property
    def is_imported(self) -> bool:
        """It was seen on another machine, and never here."""
        return self.inode == 0

    def holds(self, state: FileState) -> bool:
        return (self.sha, self.link, self.mode) == (state.sha, state.link, state.mode)

    def describes(self, state: FileState, git_oid: str | None) -> bool:
        mine = (self.link, self.mode, self.owner, self.inode, self.mtime_ns, self.git_oid)
        return mine == (state.link, state.mode, state.owner, state.inode, state.mtime_ns, git_oid)

    def as_state(self, data: bytes = b"") -> FileState:
        return FileState(Kind.FILE, data, mode=self.mode, owner=self.owner)


class Sighting(NamedTuple):
    path: str
    state: FileState
    git_oid: str | None
    good: bool = True
    copy: bool = True
    """Without it, only the hash and the link are kept."""
    signature: int | None = None


class Versions(Blobs):
    def last_good(self, path: Path) -> Version | None:
        return self.last_good_of([path]).get(str(path))

    def last_good_of(self, paths: Sequence[Path | str]) -> dict[str, Version]:
        return self._newest(paths, "good")

    def newest_of(self, paths: Sequence[Path | str]) -> dict[str, Version]:
        return self._newest(paths, "1")

    def last_good_bytes(self, path: Path) -> bytes | None:
        version = self.last_good(path)
        return self.read(version.sha) if version else None

    def of(self, path: Path) -> list[Version]:
        """Newest first."""
        return self._select("path = ? ORDER BY id DESC", path)

    def under(self, folder: Path, scope: Path | None = None) -> list[Version]:
        """Of a file, or of all in a folder. Oldest first."""
        return self._select(f"{WITHIN} AND scope = coalesce(?, scope) ORDER BY id", *within(folder), scope)

    def newest_under(self, folder: Path) -> str | None:
        """The path of the newest of those."""
        newest = self._select(f"id = (SELECT max(id) FROM versions WHERE {WITHIN})", *within(folder))
        return newest[0].path if newest else None

    def in_scope(self, scope: Path) -> list[Version]:
        """Oldest first."""
        return self._select("scope = ? ORDER BY id", scope)

    def scopes_under(self, folder: Path) -> list[Path]:
        rows = self._db.rows(f"SELECT DISTINCT scope FROM versions WHERE {WITHIN}", *within(folder))
        return [as_path(scope) for (scope,) in rows]

    def paths_in(self, scope: Path) -> list[Path]:
        return list(map(Path, self.names_in(scope)))

    def names_in(self, scope: Path) -> list[str]:
        rows = self._db.rows("SELECT DISTINCT path FROM versions WHERE scope = ?", scope)
        return [os.fsdecode(path) for (path,) in rows]

    def newest_hashes(self, scope: Path) -> dict[str, str]:
        rows = self._db.rows("SELECT path, sha FROM versions WHERE scope = ? ORDER BY id", scope)
        return {os.fsdecode(path): sha for path, sha in rows}

    def paths_imported(self, scope: Path) -> set[str]:
        rows = self._db.rows("SELECT DISTINCT path FROM versions WHERE scope = ? AND inode = '0'", scope)
        return {os.fsdecode(path) for (path,) in rows}

    def knows(self, scope: Path) -> bool:
        return bool(self._db.rows("SELECT 1 FROM versions WHERE scope = ? LIMIT 1", scope))

    def add(
        self, scope: Path, path: Path, state: FileState, git_oid: str | None, *, good: bool = True, copy: bool = True
    ) -> None:
        self.add_all(scope, [Sighting(str(path), state, git_oid, good, copy)])

    def add_all(self, scope: Path, sightings: Sequence[Sighting]) -> None:
        """Record each as the newest version of its path. No two are of one path."""
        key, new, again = os.fsencode(scope), [], []
        with self._db.transaction():
            newest, now = self.newest_of([one.path for one in sightings]), time.time()
            self.keep_all([one.state for one in sightings if one.copy])
            for path, state, git_oid, good, _, signature in sightings:
                link = None if state.link is None else os.fsencode(state.link)
                who = state.owner or (None, None)
                seen = (key, link, state.mode, *who, str(state.inode), str(state.mtime_ns), git_oid, now, signature)
                if (last := newest.get(path)) and last.good == good and last.holds(state):
                    again.append((*seen, last.id))
                else:
                    new.append((os.fsencode(path), good, state.sha, len(state.data), now, *seen))
            self._db.write_many(f"UPDATE versions SET (scope, {_SEEN}) = ({_slots(10)}) WHERE id = ?", again)
            self._db.write_many(f"INSERT INTO versions ({_FIXED}, scope, {_SEEN}) VALUES ({_slots(15)})", new)

    def sign(self, signatures: Iterable[tuple[int, int]]) -> None:
        """Each is a signature, and the id of the version that it stands for."""
        self._db.write_many("UPDATE versions SET signature = ? WHERE id = ?", signatures)

    def demote(self, path: Path, sha: str) -> None:
        self._db.write("UPDATE versions SET good = 0 WHERE path = ? AND sha = ?", path, sha)

    def demote_since(self, path: Path, moment: float) -> None:
        self._db.write("UPDATE versions SET good = 0 WHERE path = ? AND at >= ?", path, moment)

    def drop(self, version_id: int, sha: str) -> None:
        self._db.write("DELETE FROM versions WHERE id = ?", version_id)
        self.release(sha)

    def _newest(self, paths: Sequence[Path | str], condition: str) -> dict[str, Version]:
        found = {}
        for start in range(0, len(paths), _AT_ONCE):
            some = [os.fsencode(path) for path in paths[start : start + _AT_ONCE]]
            newest = f"SELECT max(id) FROM versions WHERE {condition} AND path IN ({_slots(len(some))})"
            found.update({one.path: one for one in self._select(f"id IN ({newest} GROUP BY path)", *some)})
        return found

    def _select(self, where: str, *values: object) -> list[Version]:
        return list(map(_version, self._db.rows(f"SELECT id, {_FIXED}, {_SEEN} FROM versions WHERE {where}", *values)))


def _slots(count: int) -> str:
    return ",".join("?" * count)


def _version(row: Any) -> Version:
    number, path, good, sha, size, at, link, mode, uid, gid, inode, mtime_ns, git_oid, seen_at, signature = row
    link = None if link is None else os.fsdecode(link)
    owner = None if uid is None else (uid, gid)
    what = (number, os.fsdecode(path), bool(good), sha, size, at)
    return Version(*what, link, mode, owner, int(inode), int(mtime_ns), git_oid, seen_at, signature)
