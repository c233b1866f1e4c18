"""What versions of files do not tell of a tree's past: when a file was gone, and when a folder was a link."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from healthd.store.database import WITHIN, Table, as_path, within

# Editors that save by renaming leave a file missing for a moment.
_SHORTEST_DELETION_SECONDS = 1.0


class FolderLink(NamedTuple):
    path: Path
    at: float
    """When healthd first saw it so."""
    until: float | None
    """None while it lasts."""
    link: str


class Deletion(NamedTuple):
    path: str
    at: float
    """When healthd first saw it gone."""
    until: float | None
    """None while it lasts."""
    batch: float
    """The same for all that went together, as in one `rm -r`: when the first of them was seen gone."""


class Deletions(Table):
    def under(self, folder: Path) -> list[Deletion]:
        """Oldest first."""
        return self._select(WITHIN, *within(folder))

    def in_scope(self, scope: Path) -> list[Deletion]:
        """Oldest first."""
        return self._select("scope = ?", scope)

    def lasting(self, scope: Path) -> set[str]:
        rows = self._db.rows("SELECT path FROM deletions WHERE scope = ? AND until IS NULL", scope)
        return {os.fsdecode(path) for (path,) in rows}

    def begin(self, scope: Path, path: Path) -> None:
        lasts = "SELECT 1 FROM deletions WHERE path = ?2 AND until IS NULL"
        self._db.write(
            f"REPLACE INTO deletions SELECT ?1, ?2, ?3, NULL, ?3 WHERE NOT EXISTS ({lasts})", scope, path, time.time()
        )

    def end(self, path: Path) -> None:
        now, lasts = time.time(), "path = ? AND until IS NULL"
        with self._db.transaction():
            self._db.write(f"DELETE FROM deletions WHERE {lasts} AND at > ?", path, now - _SHORTEST_DELETION_SECONDS)
            self._db.write(f"UPDATE deletions SET until = ? WHERE {lasts}", now, path)

    def _select(self, where: str, *values: object) -> list[Deletion]:
        select = f"SELECT path, at, until, coalesce(batch, at) FROM deletions WHERE {where} ORDER BY at"
        return [Deletion(os.fsdecode(path), *times) for path, *times in self._db.rows(select, *values)]


class FolderLinks(Table):
    """Also of the links in a guarded folder that lead nowhere, or to a folder that is not guarded."""

    def in_scope(self, scope: Path) -> list[FolderLink]:
        """Oldest first."""
        return self._select("scope = ?", scope)

    def under(self, folder: Path) -> list[FolderLink]:
        """Oldest first."""
        return self._select(WITHIN, *within(folder))

    def _select(self, where: str, *values: object) -> list[FolderLink]:
        rows = self._db.rows(f"SELECT path, at, until, link FROM folder_links WHERE {where} ORDER BY at", *values)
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
