"""The changes that make the disk hold a tree from the history. Nothing that the tree lacks is removed."""

import contextlib
import functools
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from fallbacks.chain import Candidate
from fallbacks.shapes import is_blank
from fallbacks.stand_ins import is_stand_in
from healthd.chains.accounts import without_accounts
from healthd.model import MISSING, Change, FileState, Kind, sha_of
from healthd.probes.files import exists, is_folder, is_within, or_none, read_state
from healthd.probes.git import GitError
from healthd.store import Version
from healthd.store.timeline import Tree
from healthd.system import progress
from healthd.workspace.losses import some
from healthd.workspace.outline import is_absent
from healthd.workspace.scope import Scope

_MOST_LINKS = 40
_COARSE_SECONDS = 0.02


class _InTheWay(Exception):
    """Its text says why a file cannot come back, and follows the file's name."""


class Restoration:
    """With `at`, what has changed since that time is put back. Without it, only what is missing."""

    def __init__(self, scope: Scope, folder: Path, tree: Tree, at: float | None = None) -> None:
        self.changes: list[Change] = []
        """Links come before the files that lie behind them."""
        self.unseen: list[Path] = []
        """Files that would be replaced, and whose bytes the history lacks."""
        self._scope, self._top, self._tree, self._at = scope, str(folder), tree, at
        self._left_out: dict[str, list[str]] = {}
        self._lost: list[str] = []
        self._planned: dict[str, FileState] = {}
        self._claimed: set[str] = set()
        self._unlinked: list[str] = []
        self._foreign: list[str] = []
        self._real_folder = functools.cache(self._real)
        self._obstacle_in = functools.cache(self._obstacle)
        self._is_new = functools.cache(lambda real: self._is_unlinked(real) or (not exists(real) and is_absent(real)))
        files = {path: one for path, one in tree.files.items() if not scope.inventory.ignores(path)}
        self._resources = scope.resources_of(files)
        self._data = scope.store.versions.read_all({one.sha for one in files.values()})
        self._plan_links(files)
        # A file that is guarded under its own name has the truer history.
        ordered = sorted(files, key=lambda path: (bool(files[path].link) or self._is_behind_a_link(path), path))
        for path in progress.each(f"Reading {len(files):,} files from the history", ordered):
            try:
                self._plan_file(path, files[path])
            except _InTheWay as why:
                self._leave_out(path, str(why))

    @property
    def lost(self) -> tuple[str, ...]:
        return (*(f"{some(paths)}, since {why}" for why, paths in self._left_out.items()), *self._lost)

    @property
    def is_whole(self) -> bool:
        return not self._left_out

    def _plan_links(self, files: Collection[str]) -> None:
        folders = set() if self._at is None else self._folders_of([*files, *self._tree.links])
        for path in sorted(folders | self._tree.links.keys()):
            try:
                entry = self._entry_of(path)
                if path in self._tree.links:
                    self._plan_link(path, entry, self._tree.links[path])
                elif self._link_at(entry) is not None and self._is_newer_than_its_files(path, entry):
                    self._add(path, entry, self._state_at(entry), MISSING)
                    self._unlinked.append(entry)
            except _InTheWay as why:
                self._leave_out(path, str(why))
                # What lay behind it was never this scope's, and must not be copied into it.
                link = self._tree.links.get(path, "")
                if link and not self._scope.holds(os.path.realpath(os.path.join(os.path.dirname(path), link))):
                    self._foreign.append(path)

    def _is_newer_than_its_files(self, path: str, link: str) -> bool:
        """The first release recorded no links, so their absence from a tree proves nothing."""
        first = min((one.at for name, one in self._tree.files.items() if is_within(name, path)), default=0.0)
        return os.lstat(link).st_ctime > first - _COARSE_SECONDS

    def _plan_link(self, path: str, entry: str, text: str) -> None:
        now = self._state_at(entry)
        if now.kind is Kind.OTHER and self._clears_the_way(path, entry, text):
            now = MISSING
        if now.link == text or (now.kind is not Kind.MISSING and not self._may_replace(path)):
            return
        if now.kind in (Kind.OTHER, Kind.UNREAD):
            raise _InTheWay(f"it was a link, and is {now.problem if now.kind is Kind.OTHER else 'unreadable'} now")
        self._add(path, entry, now, FileState(Kind.LINK, link=text))

    def _clears_the_way(self, path: str, entry: str, text: str) -> bool:
        """A folder gives way to a link if it holds nothing, or only files that will be behind that link."""
        if not is_folder(entry) or not self._scope.holds(entry):
            return False
        target, known, inside = os.path.normpath(os.path.join(os.path.dirname(path), text)), self._tree, {}
        for folder, folders, files in os.walk(entry):
            for name in (*files, *(one for one in folders if os.path.islink(f"{folder}/{one}"))):
                below = f"{folder}/{name}"[len(entry) :]
                is_known = any(top + below in side for top in (path, target) for side in known)
                inside[below] = state = self._state_at(entry + below)
                if not (is_known and self._may_replace(path) and state.kind in (Kind.FILE, Kind.LINK)):
                    return False
        for below, state in inside.items():
            self._add(path + below, entry + below, state, MISSING)
        return True

    def _plan_file(self, path: str, version: Version) -> None:
        if self._foreign and any(is_within(path, link) for link in self._foreign):
            return
        entry = self._entry_of(path)
        if version.link is not None:
            if entry not in self._claimed:
                self._claimed.add(entry)
                self._plan_link(path, entry, version.link)
            if self._link_at(entry) != version.link:
                return
            entry = self._real(entry)
        if entry not in self._claimed:
            self._claimed.add(entry)
            self._plan_content(path, entry, version)

    def _plan_content(self, path: str, entry: str, version: Version) -> None:
        now = self._state_at(entry)
        if now.kind is not Kind.MISSING and self._at is None:
            return
        if now.kind is Kind.FILE and now.sha == version.sha:
            if version.mode is not None and now.mode != version.mode and self._scope.holds(entry):
                change = Change.set_mode(Path(entry), os.lstat(entry), version.mode)
                self.changes.append(replace(change, path=Path(path)))
            return
        if now.kind in (Kind.OTHER, Kind.UNREAD):
            raise _InTheWay(f"it is {now.problem} now" if now.kind is Kind.OTHER else now.problem)
        if entry != path and not self._scope.may_copy(entry):
            raise _InTheWay("healthd keeps no copy of what a link leads to outside the workspace, or of credentials")
        data = self._content(path, version, now)
        if now.kind is not Kind.FILE or now.data != data:
            owner = now.owner if now.kind is Kind.FILE else version.owner
            sha = version.sha if data is self._data.get(version.sha) else sha_of(data)
            self._add(path, entry, now, FileState.with_hash(data, sha, version.mode, owner))

    def _content(self, path: str, version: Version, now: FileState) -> bytes:
        data = self._data.get(version.sha)
        if self._at is None:
            if not version.good and is_blank(data or b""):
                data = self._scope.store.versions.last_good_bytes(Path(path)) or data
            data = self._newer_in_git(path, version) or data
        if data is None:
            raise _InTheWay("the store has no copy")
        resource = self._resources.get(path)
        if resource is None or not resource.traits.account_keys:
            return data
        candidate = without_accounts(resource, Candidate(data, "last_good"), now.data)
        self._lost += candidate.lost
        return candidate.data

    def _newer_in_git(self, path: str, version: Version) -> bytes | None:
        """The index's copy, if the index has moved on since ours was taken."""
        with contextlib.suppress(GitError):
            if self._scope.repositories and version.link is None and (entry := self._scope.index_entry(Path(path))):
                is_newer = entry.oid != version.git_oid and not entry.is_without_file
                repository = self._scope.repository_of(Path(path))
                if repository and is_newer and not (entry.unmerged or entry.is_link):
                    return repository.checked_out(entry.oid, Path(path))
        return None

    def _add(self, path: str, entry: str, now: FileState, after: FileState) -> None:
        if not self._scope.holds(entry):
            raise _InTheWay("healthd writes only inside the workspace")
        if obstacle := self._obstacle_in(entry.rpartition("/")[0]):
            raise _InTheWay(f"{self._scope.show(Path(obstacle))} is no folder now")
        named = self._resources[path].path if path in self._resources else Path(path)
        if now.kind is Kind.FILE and not is_stand_in(now.data) and self._scope.store.versions.read(now.sha) is None:
            self.unseen.append(named)
        self.changes.append(Change(named, named if entry == path else Path(entry), now, after))
        self._planned[entry] = after
        if Kind.LINK in (now.kind, after.kind):
            self._real_folder.cache_clear()

    def _leave_out(self, path: str, why: str) -> None:
        self._left_out.setdefault(why, []).append(self._scope.show(Path(path)))

    def _may_replace(self, path: str) -> bool:
        return self._at is not None and is_within(path, self._top)

    def _folders_of(self, paths: list[str]) -> set[str]:
        folders: set[str] = set()
        for folder in {path.rpartition("/")[0] for path in paths}:
            while folder not in folders and is_within(folder, self._top) and not is_within(self._scope.root, folder):
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        return folders

    # The disk as it will be once the changes so far are made.

    def _entry_of(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        return f"{self._real_folder(folder)}/{name}"

    def _is_behind_a_link(self, path: str) -> bool:
        with contextlib.suppress(_InTheWay):
            return self._entry_of(path) != path
        return True

    def _real(self, path: str) -> str:
        """`os.path.realpath`, with "" for the root."""
        here, names, links = "", path.split("/")[::-1], 0
        while names:
            if (name := names.pop()) == "..":
                here = here.rpartition("/")[0]
            elif name not in ("", "."):
                if (link := self._link_at(f"{here}/{name}")) is None:
                    here = f"{here}/{name}"
                    continue
                if (links := links + 1) > _MOST_LINKS:
                    raise _InTheWay("it lies behind a loop of links")
                here = "" if link.startswith("/") else here
                names += link.split("/")[::-1]
        return here

    def _link_at(self, entry: str) -> str | None:
        if entry in self._planned:
            return self._planned[entry].link
        return None if self._is_unlinked(entry) else or_none(os.readlink, entry)

    def _state_at(self, entry: str) -> FileState:
        if entry in self._planned:
            return self._planned[entry]
        return MISSING if self._is_new(entry.rpartition("/")[0] or "/") else read_state(Path(entry), follow=False)

    def _is_unlinked(self, entry: str) -> bool:
        return any(is_within(entry, link) for link in self._unlinked)

    def _obstacle(self, folder: str) -> str:
        """The file, if there is one, that stands where this folder or one above it should."""
        while folder and self._is_new(folder):
            folder = folder.rpartition("/")[0]
        return folder if folder and not is_folder(folder) else ""
