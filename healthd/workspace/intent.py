"""Did a person mean a file to go?"""

import collections
import contextlib
import functools
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fallbacks.files import is_backup_name
from healthd.model import Kind
from healthd.probes.files import has_content, is_within, or_none, read_state
from healthd.probes.globs import NEVER_ENTERED
from healthd.store import Label, PathMarks, State, Store, StoreError, Version
from healthd.system.deadline import entries_of, status_of
from healthd.workspace.losses import share_missing

DAY = 86400.0
_ENTRIES_SEARCHED = 3000
_ONE_RENAME_NS = 5_000_000


def deleted_again(store: Store, path: Path, marks: PathMarks) -> bool:
    since = max(time.time() - DAY, marks[Label.RESET].at if Label.RESET in marks else 0)
    return any(
        entry.state is State.APPLIED and entry.before.kind == Kind.MISSING and entry.code
        for entry in store.journal.of(path, since)
    )


class Link(NamedTuple):
    path: Path
    text: str
    file: Path
    """Where it led a guarded file."""


def former_links(store: Store, scope: Path, version: Version) -> list[Link]:
    """The links through which a version was reached, its own or a folder's, where the file is still whole."""
    path = Path(version.path)
    links = [Link(path, version.link, path.parent / version.link)] if version.link else []
    with contextlib.suppress(StoreError):
        for span in reversed(store.folder_links.in_scope(scope)):
            if span.link and is_within(path, span.path) and (span.until is None or span.until > version.seen_at):
                links.append(Link(span.path, span.link, span.path.parent / span.link / path.relative_to(span.path)))
    return [link for link in links if has_content(link.file)]


class RenameSearch:
    """Finds a file again by its inode: in the guarded folders, and in a bounded walk from the root."""

    def __init__(self, root: Path, folders: Iterable[str], store: Store) -> None:
        self._root = str(root)
        self._store = store
        self._folders = folders
        self._arrivals: dict[str, list[str]] = {}

    def new_name(self, good: Version) -> Path | None:
        found = self._by_inode.get(good.inode)
        status = or_none(os.lstat, found) if found and good.link is None else None
        # A freed inode is soon used again; only a rename also keeps the time.
        return Path(found) if found and status and status.st_mtime_ns == good.mtime_ns else None

    def new_name_after_an_edit(self, path: Path, inode: int, data: bytes) -> Path | None:
        """For a file that changed and moved before healthd had looked again, as in `sed -i` and then `mv`.

        `inode` and `data` are the file as healthd, or git, last knew it.
        """
        folder = str(path.parent)
        if folder not in self._arrivals:
            self._arrivals[folder] = self._renamed_with(folder)
        for other in map(Path, filter(None, [self._by_inode.get(inode), *self._arrivals[folder]])):
            state = read_state(other, follow=False)
            is_other = other != path and state.kind is Kind.FILE and not is_backup_name(other.name)
            if is_other and data.strip() and share_missing(data, state.data) < 0.5:
                return other
        return None

    def _renamed_with(self, folder: str) -> list[str]:
        """A rename gives the file, whose bytes are older, the same change time as the folder that it leaves."""
        found = []
        with contextlib.suppress(OSError):
            left_at = status_of(folder).st_mtime_ns
            for entry in (entry for one in {folder, self._root} for entry in entries_of(one)[:_ENTRIES_SEARCHED]):
                status = entry.stat(follow_symlinks=False)
                if status.st_mtime_ns < status.st_ctime_ns and abs(status.st_ctime_ns - left_at) < _ONE_RENAME_NS:
                    found.append(entry.path)
        known = self._store.versions.last_good_of(list(map(Path, found)))
        return [path for path in found if path not in known]

    @functools.cached_property
    def _by_inode(self) -> dict[int, str]:
        found: dict[int, str] = {}
        known = {self._root, *self._folders}
        waiting, budget = collections.deque(sorted(known)), _ENTRIES_SEARCHED
        while waiting and budget > 0:
            folder = waiting.popleft()
            try:
                for entry in entries_of(folder):
                    budget -= folder not in known
                    if budget <= 0:
                        break
                    if not entry.is_dir(follow_symlinks=False):
                        found[entry.inode()] = entry.path
                    elif entry.name not in NEVER_ENTERED and entry.path not in known:
                        waiting.append(entry.path)
            except OSError:
                continue
        return found
