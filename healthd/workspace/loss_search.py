"""Tell the loss of a folder from an edit, from an agent's own tidying, and from a move."""

import collections
import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.layouts.declarations import PreciousFolder
from healthd.model import Intent, Kind, Resource, Role
from healthd.probes.files import exists, is_folder, is_within, modified_ns, or_none, read_state
from healthd.probes.globs import is_pattern
from healthd.store import Label, Version
from healthd.store.timeline import Timeline, Tree
from healthd.system import places
from healthd.system.platform import PLATFORM
from healthd.workspace.intent import RenameSearch, deleted_again
from healthd.workspace.losses import share_missing
from healthd.workspace.lost_folders import LostFolder, in_journal
from healthd.workspace.scope import Scope

_FEWEST, _FEWEST_ELSEWHERE, _FEWEST_OF_MOST = 2, 4, 8
_LOST_FOR_EACH_LEFT = 4
_TIDYING_SECONDS = 120
_LEFT_OF_A_RENAMED_FILE = 2 / 3
_TRASH = ("/.Trash", "/Trash/files/")


class Search:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.resources = scope.inventory.resources
        self.declared = {str(one.path): one for one in scope.inventory.declared(PreciousFolder)}
        self.listed = {_folder_of(scope.root, entry.path) for entry in scope.settings.files} - {str(scope.root)}
        self.renames = RenameSearch(scope.root, scope.inventory.folders, scope.store)
        self.born_at = functools.cache(PLATFORM.born_at)
        self.is_folder = functools.cache(is_folder)

    def run(self) -> Iterator[LostFolder]:
        scope, batches = self.scope, collections.defaultdict(list)
        self.deletions = scope.store.deletions.in_scope(scope.key)
        for one in self.deletions:
            if one.until is None and one.path in self.resources and one.path in scope.outline.gone:
                batches[one.batch].append(one.path)
        for batch, paths in batches.items():
            is_one_file = len(paths) == 1 and self.is_folder(os.path.dirname(paths[0]))
            if not (is_one_file and not self._may_be_new(paths[0], batch)):
                yield from _Batch(self, batch, paths).losses()

    @functools.cached_property
    def timeline(self) -> Timeline:
        store, key = self.scope.store, self.scope.key
        return Timeline(store.versions.in_scope(key), self.deletions, store.folder_links.in_scope(key))

    @functools.cached_property
    def is_tended(self) -> bool:
        return bool(self.scope.store.status_files.daemon()) and not self.scope.switches.paused

    @functools.cached_property
    def newest(self) -> dict[str, Version]:
        return {one.path: one for one in self.timeline.versions}

    def _may_be_new(self, path: str, batch: float) -> bool:
        """Whether its folder went too, and has been made again."""
        version = self.scope.store.versions.newest_of([path]).get(path)
        return version is not None and (self.born_at(os.path.dirname(path)) or 0) > min(version.seen_at, batch)


class _Batch:
    """Files that went together."""

    def __init__(self, search: Search, batch: float, paths: list[str]) -> None:
        self._search, self._scope, self._batch = search, search.scope, batch
        resources, timeline = search.resources, search.timeline
        # A version that was recorded along with the batch is of a file that has come back.
        self._before = timeline.at(batch - 1e-6).files
        self._marks = self._scope.store.marks.in_scope(self._scope.key)
        self._is_gone = functools.cache(self._has_gone)
        self._links = {str(one.path): one.link for one in timeline.links if one.batch == batch}
        self._intents = {path: self._scope.gits_intent(path, search.newest.get(path)) for path in paths}
        paths = [path for path in paths if path in search.newest and self._intents[path] is not Intent.GIT]
        self._new_names = {path: name for path in paths if (name := self._new_name(path))}
        set_aside = self._set_aside()
        moved = {path for path in self._new_names if set_aside.isdisjoint(_folders_above(path))}
        self._missing = sorted(path for path in paths if path not in moved)
        went = {one.path: one.at for one in timeline.deletions if one.batch == batch}
        self._end = max(went.values())
        others = [path for path in self._before if path not in self._intents]
        self._back = {path for path in others if path in went or self._is_in_a_new_folder(path)}
        self._left = [path for path in others if path not in self._back]
        self._lost_in = _tally(path for path in self._missing if not self._may_be_tidied(resources[path]))
        self._left_in, self._moved_in = _tally(self._left), _tally(moved)

    def losses(self) -> Iterator[LostFolder]:
        taken: set[str] = set()
        for top in sorted(self._lost_in, key=len):
            if taken.isdisjoint(_folders_above(top)) and self._is_lost(top):
                taken.add(top)
                if loss := self._loss(self._narrowed(top)):
                    yield loss

    def _is_lost(self, folder: str) -> bool:
        scope, declared = self._scope, self._search.declared
        lost, left = self._lost_in[folder], self._left_in[folder]
        # A workspace that is gone is a finding of its own.
        if is_within(scope.root, folder) or self._moved_in[folder] >= lost:
            return False
        is_an_agents = not declared.keys().isdisjoint([folder, *_folders_above(folder)])
        is_an_agents = is_an_agents or folder in self._search.listed
        if not (is_an_agents or is_within(folder, scope.root)):
            return False
        if left:
            is_most = lost >= max(_FEWEST_OF_MOST, _LOST_FOR_EACH_LEFT * left)
            return is_most and not self._was_tidied(folder) and not self._was_reinstalled(folder)
        is_gone = self._is_gone(folder)
        if folder in declared:
            fewest = 1 if is_gone else _FEWEST
        else:
            fewest = _FEWEST if is_gone and is_an_agents else _FEWEST_ELSEWHERE
        return lost >= fewest and not self._was_reinstalled(folder)

    def _narrowed(self, folder: str) -> str:
        """A folder that is still there has lost only the one in it that held all of those files."""
        while not self._is_gone(folder):
            inner = [one for one, lost in self._lost_in.items() if lost == self._lost_in[folder]]
            inner = [one for one in inner if one != folder and is_within(one, folder)]
            if not inner:
                break
            folder = min(inner, key=len)
        return folder

    def _loss(self, folder: str) -> LostFolder | None:
        search, resources = self._search, self._search.resources
        declared, inside = search.declared.get(folder), (f"{folder}/",)
        # An agent may keep its main config beside its folder, under the same name.
        starts = (*inside, f"{folder}.") if declared and self._is_gone(folder) else inside
        missing = [path for path in self._missing if path.startswith(inside) or _is_beside(path, starts[1:])]
        optional = [path for path in missing if not resources[path].required]
        asked_for = [path for path in optional if not self._comes_back_unasked(path)]
        # Without a daemon to bring them back, their going must still be a warning.
        files = {path: search.newest[path] for path in asked_for or ([] if search.is_tended else optional)}
        is_precious = any(is_within(one, folder) or is_within(folder, one) for one in search.declared)
        # The rest of an install comes back with its required files.
        if not files or (not is_precious and any(resources[path].required for path in missing)):
            return None
        is_ours, intent = in_journal(self._scope, Path(min(files)), files[min(files)].seen_at)
        if is_ours or self._was_renamed_and_edited(folder, files) or self._went_to_another_scope(folder, files):
            return None
        set_aside = self._new_name_of_folder(folder, min(files))
        links = {path: text for path, text in self._links.items() if is_within(path, folder) or is_within(folder, path)}
        if declared is None:
            inner = [one for path, one in search.declared.items() if self._lost_in[path] == self._lost_in[folder]]
            declared = next((one for one in inner if is_within(one.path, folder)), None)
        return LostFolder(
            Path(folder),
            declared,
            self._is_gone(folder),
            Tree(files, {path: text for path, text in links.items() if not os.path.islink(path)}),
            frozenset(path for path in self._back if path.startswith(starts)),
            intent or next(filter(None, map(self._intents.get, files)), Intent.RENAMED if set_aside else None),
            set_aside,
        )

    def _may_be_tidied(self, resource: Resource) -> bool:
        """A program may clear out the state that nothing requires, but not a folder that the settings name."""
        if resource.role is not Role.STATE or resource.required or resource.traits.is_tidied:
            return resource.traits.is_tidied
        return not any(is_within(resource.path, one) and not self._search.is_folder(one) for one in self._search.listed)

    def _comes_back_unasked(self, path: str) -> bool:
        scope, resource = self._scope, self._search.resources[path]
        if not scope.comes_back_unasked(resource) or path in self._new_names:
            return False
        return not deleted_again(scope.store, resource.path, self._marks.get(path, {}))

    def _has_gone(self, folder: str) -> bool:
        if not self._search.is_folder(folder):
            return True
        seen = max((one.seen_at for path, one in self._before.items() if path.startswith(f"{folder}/")), default=0)
        return (self._search.born_at(folder) or 0) > min(seen, self._batch) > 0

    def _is_in_a_new_folder(self, path: str) -> bool:
        version = self._before[path]
        if path in self._scope.outline.gone:
            return False
        return version.at < (self._search.born_at(os.path.dirname(path)) or 0) < self._end

    def _new_name(self, path: str) -> str | None:
        # What a removed link led to is where it always was.
        if self._links and not self._links.keys().isdisjoint(_folders_above(path)):
            return None
        mark = self._marks.get(path, {}).get(Label.RENAMED)
        found = mark.value if mark and exists(mark.value) else self._search.renames.new_name(self._search.newest[path])
        return None if found is None or any(part in str(found) for part in _TRASH) else str(found)

    def _set_aside(self) -> set[str]:
        """Agents' folders and memory, as after `mv memory memory.old`. A skill is turned off that way."""
        search, names = self._search, self._new_names
        # Instructions are guarded under any folder, so most of the files decide.
        moved, unread = _tally(names), _tally(path for path in names if names[path] not in search.resources)
        folders = (one for one in unread if one in search.declared and 2 * unread[one] >= moved[one])
        return {one for one in folders if one not in self._skills and self._is_gone(one)}

    @functools.cached_property
    def _skills(self) -> set[str]:
        return {os.path.dirname(path) for path in self._intents if self._search.resources[path].role is Role.TASK}

    def _new_name_of_folder(self, folder: str, file: str) -> Path | None:
        name, below = self._new_names.get(file, ""), file.removeprefix(folder)
        return Path(name.removesuffix(below)) if name.endswith(below) else None

    def _went_to_another_scope(self, folder: str, files: dict[str, Version]) -> bool:
        """As a skill does that is moved from a project to the home, or back."""
        scope, version = self._scope, files[min(files)]
        if folder not in self._skills or not is_within(folder, scope.root):
            return False
        roots = [scope.visited, *scope.store.registry.registered()] if scope.is_home else [places.user_home()]
        found = (or_none(os.lstat, os.path.join(root, os.path.relpath(version.path, scope.root))) for root in roots)
        return any(one and (one.st_ino, one.st_mtime_ns) == (version.inode, version.mtime_ns) for one in found)

    def _has_changed(self, path: str) -> bool:
        """At about the time of the batch."""
        now, before = self._search.newest[path], self._before[path]
        if path not in self._scope.outline.gone and modified_ns(Path(path)) != now.mtime_ns:
            return True
        since = [one for one in self._search.timeline.versions if one.path == path][1:]
        return any(abs(one.at - self._batch) < _TIDYING_SECONDS and one.id >= before.id for one in since)

    def _was_tidied(self, folder: str) -> bool:
        """An agent that folds its notes together also rewrites their index."""
        thinned = {os.path.dirname(path) for path in self._missing if is_within(path, folder)}
        left = [path for path in self._left if os.path.dirname(path) in thinned and path in self._search.resources]
        return any(self._search.resources[path].traits.is_identity and self._has_changed(path) for path in left)

    def _was_reinstalled(self, folder: str) -> bool:
        """The skill that it is, or is part of, has a new version."""
        skills = {one for one in (folder, *_folders_above(folder)) if one in self._search.declared}
        for path in (*self._back, *self._left):
            resource = self._search.resources.get(path) if os.path.dirname(path) in skills else None
            if resource and resource.role is Role.TASK and (state := read_state(resource.path)).kind is Kind.FILE:
                return state.sha != self._before[path].sha and self._has_changed(path)
        return False

    def _was_renamed_and_edited(self, folder: str, files: dict[str, Version]) -> bool:
        """A skill's name stands in its file as well as on its folder."""
        resources, parent = self._search.resources, os.path.dirname(folder)
        for path, version in files.items():
            if resources[path].role is Role.TASK and os.path.dirname(path) == folder:
                old = self._scope.store.versions.read(version.sha) or b""
                new = [one for one in self._search.declared if os.path.dirname(one) == parent and one != folder]
                others = [f"{one}/{os.path.basename(path)}" for one in new]
                unknown = (read_state(Path(one)).data for one in others if one not in self._before)
                return any(data and share_missing(old, data) < 1 - _LEFT_OF_A_RENAMED_FILE for data in unknown)
        return False


def _folder_of(root: Path, entry: str) -> str:
    """The path in `[[files]]`, as far as it is no pattern."""
    fixed = itertools.takewhile(lambda part: not is_pattern(part), Path(os.path.expanduser(entry)).parts)
    return os.path.normpath(root.joinpath(*fixed))


def _is_beside(path: str, starts: tuple[str, ...]) -> bool:
    return any(path.startswith(start) and "/" not in path[len(start) :] for start in starts)


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _tally(paths: Iterable[str]) -> collections.Counter[str]:
    """How many of the paths lie in each folder, at any depth."""
    tally: collections.Counter[str] = collections.Counter()
    for folder, count in collections.Counter(path.rpartition("/")[0] for path in paths).items():
        for above in (folder, *_folders_above(folder)):
            tally[above] += count
    return tally
