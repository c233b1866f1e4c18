"""What versions of files do not tell of a tree's past: when a file was gone, and when a folder was a link."""

import os
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from healthd.store.database import WITHIN, Table, as_path, within


class FolderLink(NamedTuple):
    path: Path
    at: float
    """When healthd first saw it so."""
    until: float | None
    """None while it lasts."""
    link: str
    batch: float | None = None
    """Set if it was deleted, as for a Deletion."""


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

    def any_last_under(self, folder: Path) -> bool:
        return bool(self._db.rows(f"SELECT 1 FROM deletions WHERE {WITHIN} AND until IS NULL LIMIT 1", *within(folder)))

    def lasting(self, scope: Path) -> set[str]:
        rows = self._db.rows("SELECT path FROM deletions WHERE scope = ? AND until IS NULL", scope)
        return {os.fsdecode(path) for (path,) in rows}

    def latest(self, scope: Path) -> tuple[float, float]:
        """When the latest file or link was seen gone, and its batch. Zeros if none was."""
        files = "SELECT at, coalesce(batch, at) FROM deletions WHERE scope = ?1"
        links = "SELECT until, batch FROM folder_links WHERE scope = ?1 AND batch NOT NULL"
        return next(iter(self._db.rows(f"{files} UNION ALL {links} ORDER BY 1 DESC LIMIT 1", scope)), (0.0, 0.0))

    def begin(self, scope: Path, paths: Iterable[str], batch: float) -> None:
        now, lasts = time.time(), "SELECT 1 FROM deletions WHERE path = ?2 AND until IS NULL"
        self._db.write_many(
            f"REPLACE INTO deletions SELECT ?1, ?2, ?3, NULL, ?4 WHERE NOT EXISTS ({lasts})",
            [(os.fsencode(scope), os.fsencode(path), now, batch) for path in paths],
        )

    def join(self, scope: Path, batches: Collection[float]) -> None:
        """Make them one batch, with their links."""
        first = min(batches)
        for table in ("deletions", "folder_links"):
            update = f"UPDATE {table} SET batch = ? WHERE scope = ? AND batch = ?"
            self._db.write_many(update, [(first, os.fsencode(scope), batch) for batch in batches])

    def end(self, paths: Iterable[str]) -> None:
        now, update = time.time(), "UPDATE deletions SET until = ? WHERE path = ? AND until IS NULL"
        self._db.write_many(update, [(now, os.fsencode(path)) for path in paths])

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

    def scopes_under(self, folder: Path) -> list[Path]:
        rows = self._db.rows(f"SELECT DISTINCT scope FROM folder_links WHERE {WITHIN}", *within(folder))
        return [as_path(scope) for (scope,) in rows]

    def _select(self, where: str, *values: object) -> list[FolderLink]:
        select = f"SELECT path, at, until, link, batch FROM folder_links WHERE {where} ORDER BY at"
        rows = self._db.rows(select, *values)
        return [FolderLink(as_path(path), at, end, os.fsdecode(link), batch) for path, at, end, link, batch in rows]

    def lasting(self, scope: Path) -> dict[Path, str]:
        return {one.path: one.link for one in self._select("scope = ? AND until IS NULL", scope)}

    def end(self, scope: Path, path: Path, batch: float | None = None) -> None:
        update = "UPDATE folder_links SET until = ?, batch = ? WHERE scope = ? AND path = ? AND until IS NULL"
        self._db.write(update, time.time(), batch, scope, path)

    def record(self, scope: Path, links: Mapping[Path, str]) -> None:
        """These are all of the scope's links now."""
        if self.lasting(scope) == links:
            return
        with self._db.transaction():
            known = self.lasting(scope).items()
            for path, _ in known - links.items():
                self.end(scope, path)
            for path, link in links.items() - known:
                insert = "REPLACE INTO folder_links VALUES (?, ?, ?, NULL, ?, NULL)"
                self._db.write(insert, scope, path, time.time(), os.fsencode(link))
