"""What versions of files do not tell of a tree's past: when a file was gone, and when a folder was a link."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from healthd.store.database import Table, as_path

# Editors that save by renaming leave a file missing for a moment.
_SHORTEST_DELETION_SECONDS = 1.0


class FolderLink(NamedTuple):
    path: Path
    at: float
    """When healthd first saw it so."""
    until: float | None
    """None while it lasts."""
    link: str


class Deletions(Table):
    def lasting(self, scope: Path) -> set[str]:
        rows = self._db.rows("SELECT path FROM deletions WHERE scope = ? AND until IS NULL", scope)
        return {os.fsdecode(path) for (path,) in rows}

    def begin(self, scope: Path, path: Path) -> None:
        lasts = "SELECT 1 FROM deletions WHERE path = ?2 AND until IS NULL"
        self._db.write(
            f"REPLACE INTO deletions SELECT ?1, ?2, ?3, NULL WHERE NOT EXISTS ({lasts})", scope, path, time.time()
        )

    def end(self, path: Path) -> None:
        now, lasts = time.time(), "path = ? AND until IS NULL"
        with self._db.transaction():
            self._db.write(f"DELETE FROM deletions WHERE {lasts} AND at > ?", path, now - _SHORTEST_DELETION_SECONDS)
            self._db.write(f"UPDATE deletions SET until = ? WHERE {lasts}", now, path)


class FolderLinks(Table):
    def in_scope(self, scope: Path) -> list[FolderLink]:
        """Oldest first."""
        rows = self._db.rows("SELECT path, at, until, link FROM folder_links WHERE scope = ? ORDER BY at", scope)
        return [FolderLink(as_path(path), at, until, os.fsdecode(link)) for path, at, until, link in rows]

    def lasting(self, scope: Path) -> dict[Path, str]:
        return {one.path: one.link for one in self.in_scope(scope) if one.until is None}

    def record(self, scope: Path, links: Mapping[Path, str]) -> None:
        """These are all of the scope's links now."""
        if self.lasting(scope) == links:
            return
        with self._db.transaction():
            now, known = time.time(), self.lasting(scope).items()
            for path, _ in known - links.items():
                update = "UPDATE folder_links SET until = ? WHERE scope = ? AND path = ? AND until IS NULL"
                self._db.write(update, now, scope, path)
            for path, link in links.items() - known:
                self._db.write(
                    "REPLACE INTO folder_links VALUES (?, ?, ?, NULL, ?)", scope, path, now, os.fsencode(link)
                )
