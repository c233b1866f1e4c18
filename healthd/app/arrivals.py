"""A file's history starts when healthd first sees it. Did the file come then, or had it been there, or elsewhere?"""

import functools
import os
import time
from pathlib import Path

from healthd.app.session import Session
from healthd.layouts.databases import is_database
from healthd.probes.files import or_none
from healthd.store import Version
from healthd.store.database import as_path
from healthd.system.deadline import status_of
from healthd.workspace.scope import HOME_KEY

_FIRST_LOOK_SECONDS = 300
_ONE_PASS_SECONDS = 60
_COARSEST_FILE_TIME = 2


class Arrivals:
    def __init__(self, session: Session) -> None:
        self._session, self._store = session, session.store
        self.beginning = functools.cache(self._beginning)
        self._holders = functools.cache(self._holders_of)
        self._moves = functools.cache(_moves_of)

    def is_in_first_look(self, scope: Path, moment: float) -> bool:
        return moment <= self.beginning(scope) + _FIRST_LOOK_SECONDS

    def is_new(self, scope: Path, path: Path, first: Version | None, since: float) -> bool:
        """Whether a file came after `since`, and after healthd began to look. `first` is None if it is unseen."""
        if is_database(path):
            # It is written all the time, and its first snapshot may come at any time.
            return False
        status = or_none(os.lstat, path)
        seen = first.at if first else time.time()
        written = first.mtime_ns / 1e9 if first else status.st_mtime if status else 0
        # A copy or a move may keep the time of writing, but not these.
        placed = [status.st_ctime if status else 0, *self._moves(os.path.dirname(path))]
        after = self.beginning(scope)
        if first and self.former_name(first):
            return True
        if first and self.is_in_first_look(scope, seen):
            return any(after < moment <= seen for moment in (written, *placed)) and not self._is_busy(scope, path)
        after = max(after, since - _COARSEST_FILE_TIME)
        if after < seen and not self._files_keep_our_time:
            return True
        return after < seen and (written > after or any(after < moment <= seen for moment in placed))

    def former_name(self, version: Version) -> Path | None:
        """The path that lost this very file when the version came."""
        query = "SELECT 1 FROM deletions WHERE path = ? AND at BETWEEN ? AND ?"
        near = version.at - _ONE_PASS_SECONDS, version.at + _ONE_PASS_SECONDS
        earlier = (path for path, number, _ in self._namesakes(version) if number < version.id)
        return next((path for path in earlier if self._store.db.rows(query, path, *near)), None)

    def next_name(self, version: Version, gone_at: float) -> Path | None:
        later = ((path, at) for path, number, at in self._namesakes(version) if number > version.id)
        return next((path for path, at in later if abs(at - gone_at) <= _ONE_PASS_SECONDS), None)

    def _is_busy(self, scope: Path, path: Path) -> bool:
        """Such a file may have been rewritten while the first look was under way."""
        resource = self._session.guard_of(scope).scope.inventory.resources.get(str(path))
        return resource is not None and resource.traits.busy

    def _namesakes(self, version: Version) -> list[tuple[Path, int, float]]:
        holders = self._holders(version.sha).get(version.inode, []) if version.inode else []
        return [(as_path(path), number, at) for path, number, at in holders if os.fsdecode(path) != version.path]

    def _holders_of(self, sha: str) -> dict[int, list[tuple[bytes, int, float]]]:
        holders: dict[int, list[tuple[bytes, int, float]]] = {}
        query = "SELECT inode, path, id, at FROM versions WHERE sha = ? ORDER BY id DESC"
        for inode, path, number, at in self._store.db.rows(query, sha):
            holders.setdefault(int(inode), []).append((path, number, at))
        return holders

    def _beginning(self, scope: Path) -> float:
        """When healthd first saw the scope. Infinite if it never has."""
        # Every command looks at the home too, even while that has no file to keep.
        where, values = ("1", ()) if scope == HOME_KEY else ("scope = ?", (scope,))
        query = f"SELECT at FROM versions WHERE id = (SELECT min(id) FROM versions WHERE {where})"
        return next((float(at) for (at,) in self._store.db.rows(query, *values)), float("inf"))

    @functools.cached_property
    def _files_keep_our_time(self) -> bool:
        """Not on a file server whose clock is behind, where every file would seem old."""
        status = or_none(os.stat, self._store.db.path)
        newest = self._store.db.rows("SELECT at FROM versions ORDER BY id DESC LIMIT 1")
        return status is not None and all(at <= status.st_mtime + _COARSEST_FILE_TIME for (at,) in newest)


def _moves_of(folder: str) -> list[float]:
    """When it, or one above it, may have been moved. That parts a folder's two times, and a new entry does not."""
    statuses = (or_none(status_of, one) for one in (Path(folder), *Path(folder).parents))
    return [status.st_ctime for status in statuses if status and status.st_ctime_ns != status.st_mtime_ns]
