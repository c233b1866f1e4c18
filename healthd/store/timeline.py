"""A folder's past: what it held at any time, as healthd saw it."""

from pathlib import Path
from typing import NamedTuple

from healthd.store import Store, Version
from healthd.store.outline import Deletion, FolderLink


class Tree(NamedTuple):
    files: dict[str, Version]
    links: dict[str, str]
    """The text of each link that is no file: to a folder, or to nothing."""


class Timeline(NamedTuple):
    """Each list is oldest first."""

    versions: list[Version]
    deletions: list[Deletion]
    links: list[FolderLink]

    @classmethod
    def under(cls, store: Store, folder: Path) -> "Timeline":
        """Of a file, or of all in a folder, whatever their scope."""
        return cls(store.versions.under(folder), store.deletions.under(folder), store.folder_links.under(folder))

    @classmethod
    def of_scope(cls, store: Store, key: Path) -> "Timeline":
        return cls(store.versions.in_scope(key), store.deletions.in_scope(key), store.folder_links.in_scope(key))

    def at(self, moment: float) -> Tree:
        gone = {one.path for one in self.deletions if _covers(one, moment)}
        links = {str(one.path): one.link for one in self.links if _covers(one, moment)}
        files = {one.path: one for one in self.versions if one.at <= moment and one.path not in gone}
        return Tree({path: one for path, one in files.items() if path not in links}, links)


def _covers(span: Deletion | FolderLink, moment: float) -> bool:
    return span.at <= moment and (span.until is None or moment < span.until)
