"""What a scope holds, and which changes on disk would alter that."""

import collections
import fnmatch
import functools
import itertools
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from fallbacks.formats import Format
from healthd.agents import all_layouts
from healthd.layouts import Layout
from healthd.layouts.guarding import INSTRUCTIONS
from healthd.layouts.nested import nested_files
from healthd.layouts.survey import Survey, join
from healthd.layouts.trees import Trees, leads_into
from healthd.model import MAX_FILE_BYTES, Resource, Role
from healthd.probes.files import answers, exists, is_credentials, is_within, or_none, signature
from healthd.probes.globs import name_matches
from healthd.probes.names import is_database
from healthd.probes.views import View
from healthd.system import places
from healthd.system.deadline import status_of

T = TypeVar("T")
_SEARCHED_AT_ONCE = 200


class Inventory:
    def __init__(self, survey: Survey, *, is_home: bool = False, root_is_home: bool = False) -> None:
        self.root = survey.root
        layouts = [one for one in all_layouts() if is_home or not (root_is_home and one.home_has_markers)]
        found = _Declared(survey, layouts, is_home=is_home)
        if not is_home and not root_is_home:
            found.search({name for layout in layouts for name in layout.markers})
        found.walk()
        self.layouts = list(dict.fromkeys(one.name for one in layouts if one.name in found.layouts))
        for path in found.guarded_elsewhere():
            del survey.resources[path]
            if os.path.islink(path):
                survey.links.add(path)
        survey.links.update(one for one in survey.unwatched if answers(one) and os.path.islink(one))
        ignored = survey.settings.ignore.paths
        self._ignored = [str(join(self.root, os.path.expanduser(pattern))) for pattern in ignored]
        self.resources = {
            path: one
            for path, one in survey.resources.items()
            # Another program's database is never copied or replaced as bytes.
            if not is_database(path) and not (ignored and self.ignores(path))
        }
        for path in found.named:
            if is_credentials(path.rpartition("/")[2]) and (one := self.resources.get(path)):
                self.resources[path] = replace(one, traits=replace(one.traits, secret=True))
        self.links = {path for path in survey.links - self.resources.keys() if not (ignored and self.ignores(path))}
        self._declarations: dict[type, list[Any]] = {}
        for declaration in survey.declarations:
            for kind in type(declaration).__mro__:
                self._declarations.setdefault(kind, []).append(declaration)
        self._inputs, self._probes, self._listings = survey.inputs, survey.probes, survey.listings
        self._unwatched, self._doubts, self.awaited = survey.unwatched, survey.doubts, survey.awaited
        self._views: dict[str, list[View]] = {}
        for view in survey.views:
            self._views.setdefault(view.folder, []).append(view)
        self._sought = survey.sought
        self._searched = collections.deque(survey.searched)

    def of_role(self, *roles: Role) -> list[Resource]:
        return [resource for resource in self.resources.values() if resource.role in roles]

    def declared(self, kind: type[T]) -> list[T]:
        return list(self._declarations.get(kind, ()))

    def ignores(self, path: Path | str) -> bool:
        root = str(self.root)
        return any(
            is_within(path, pattern) or fnmatch.fnmatchcase(str(path).removeprefix(root), pattern.removeprefix(root))
            for pattern in self._ignored
        )

    @functools.cached_property
    def folders(self) -> frozenset[str]:
        """Every folder in which a change matters, present or not, but for those that are too busy to be watched."""
        paths = itertools.chain(self.resources, self._inputs, self._probes)
        return frozenset(self._with_parents({*_parents(paths), *self._listings, *self._views}))

    @functools.cached_property
    def ranks(self) -> dict[str, int]:
        """The higher its rank, the less a folder needs a watch. One of rank 0 holds what healthd repairs at once."""
        starts: list[set[str]] = [_parents([*self._inputs, *self._probes]), set(), set(self._listings)]
        for path, one in self.resources.items():
            is_vital = one.required or one.role in (Role.CONFIG, Role.STATE)
            if is_vital or one.traits.is_identity or not one.is_only_kept:
                starts[0 if is_vital else 1 if one.traits.is_identity else 2].add(path.rpartition("/")[0] or "/")
        # A memory folder that is still empty, and the folder in which those of new projects appear.
        starts[1].update(one for one in self._views if one.rpartition("/")[0] in self._unwatched)
        starts[1].update(_parents(self._unwatched))
        ranks = dict.fromkeys(self.folders, len(starts))
        for rank, folders in reversed(list(enumerate(starts))):
            ranks |= dict.fromkeys(self._with_parents(folders), rank)
        return ranks

    def _with_parents(self, starts: Iterable[str]) -> set[str]:
        folders, below = {str(self.root)}, f"{str(self.root).rstrip('/')}/"
        for folder in starts:
            while folder not in folders:
                folders.add(folder)
                if not folder.startswith(below):
                    break
                folder = folder.rpartition("/")[0] or "/"
        return folders - self._unwatched

    def is_altered_by(self, path: str, is_folder: bool) -> bool:
        """Whether a change at `path` calls for a new survey."""
        if path in self._inputs or path in self.folders or path in self.awaited or path in self.links:
            return True
        if resource := self.resources.get(path):
            return is_folder or (resource.traits.shrinks and _is_too_large(path))
        folder, name = os.path.split(path)
        parts = self._listings[folder][1] if folder in self._listings else ()
        if (
            name in self._sought
            or path in self._probes
            or any(name_matches(name, part) for part in parts if is_folder or part != "**")
        ):
            return True
        # A write to a file that was seen and left out changes no name.
        return any(view.wants(name, is_folder) and view.has_changed() for view in self._views.get(folder, ()))

    def input_changed(self, path: Path) -> bool:
        """Whether a file that the survey read has changed since."""
        return str(path) in self._inputs and self._inputs[str(path)] != signature(path)

    def inputs_changed(self) -> bool:
        return any(signature(path) != was for path, was in self._inputs.items())

    def is_stale(self) -> bool:
        return (
            self.inputs_changed()
            or any(exists(path) != was for path, was in self._probes.items())
            or any(signature(folder) != was for folder, (was, _) in self._listings.items())
            or any(view.has_changed() for views in self._views.values() for view in views)
            or any(map(exists, self.awaited))
            or any(doubt() for doubt in self._doubts)
            or self._search_goes_on()
        )

    def _search_goes_on(self) -> bool:
        """It stops at a change, so that asking again gives the same answer."""
        for _ in range(min(len(self._searched), _SEARCHED_AT_ONCE)):
            if self._searched[0].has_changed():
                return True
            self._searched.rotate(-1)
        return False


class _Declared:
    """What the layouts declare in a survey."""

    def __init__(self, survey: Survey, layouts: Iterable[Layout], *, is_home: bool) -> None:
        self._survey, self._is_home = survey, is_home
        self.layouts: set[str] = set()
        self.real: dict[str, str] = {}
        """Where each of the agents' files lies."""
        self._owners: list[str] = []
        for layout in layouts:
            if declare := layout.home if is_home else layout.project:
                before = len(survey.resources)
                declare(survey)
                self._owners += [layout.name] * (len(survey.trees) - len(self._owners))
                if len(survey.resources) > before:
                    self.layouts.add(layout.name)
                for path in itertools.islice(survey.resources, before, None) if layout.home_has_markers else ():
                    self._resolve(path)
        self.named = set(survey.resources)
        """The files that were declared one by one."""

    def _resolve(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        is_link = answers(path) and os.path.islink(path)
        self.real[path] = os.path.realpath(path) if is_link else f"{self._survey.real_folder(folder)}/{name}"

    def search(self, markers: set[str]) -> None:
        survey = self._survey
        # A folder that merely holds projects is none itself.
        is_a_project = survey.resources or survey.trees or exists(survey.root / ".git")
        if is_a_project and not is_within(places.user_home(), survey.root):
            for path in nested_files(survey, markers):
                if path not in survey.resources:
                    survey.guard(Path(path), Role.RESOURCE, Format.TEXT, traits=INSTRUCTIONS)
                    self.layouts.add(survey.sought[os.path.basename(path)])
                    self.named.add(path)
                    self._resolve(path)

    def walk(self) -> None:
        survey, trees = self._survey, Trees(self._survey)
        for owner, (folder, rule) in zip(self._owners, survey.trees, strict=True):
            before = len(survey.resources)
            trees.keep(folder, rule)
            if len(survey.resources) > before:
                self.layouts.add(owner)
        trees.keep_the_lost()
        real = trees.real
        self.real |= {path: real.get(path, path) for path in itertools.islice(survey.resources, len(self.named), None)}

    def guarded_elsewhere(self) -> list[str]:
        """Each real file is guarded once. These lead to one that is guarded under another name, or by the home."""
        resources, duplicates = self._survey.resources, []
        of_home = {} if self._is_home or not self.real else _of_home(self._survey)
        # That the home keeps a file, as in an agent's workspace, does not stop a project from judging it.
        judged = {real for path, real in self.real.items() if real in of_home and not resources[path].is_only_kept}
        taken = {real for real, one in of_home.items() if not (one.is_only_kept and real in judged)}
        for path, real in self.real.items():
            if real in taken:
                duplicates.append(path)
            elif real != path:
                # A file that is only kept does not stand for a link to it that is judged.
                other = resources.get(real)
                if other and (real in self.named or path not in self.named):
                    duplicates.append(path)
                elif not other:
                    taken.add(real)
        return duplicates


def _of_home(workspace: Survey) -> dict[str, Resource]:
    """The home's files that lie in a workspace, by where they lie."""
    home, root = Survey(Path(places.user_home()), workspace.settings, follows_references=False), str(workspace.root)
    found = _Declared(home, [layout for layout in all_layouts() if layout.home_has_markers], is_home=True)
    # Few workspaces hold any of the home's files, so its folders are seldom walked.
    if any(is_within(real, root) for real in found.real.values()) or leads_into(home, root):
        found.walk()
    return {real: home.resources[path] for path, real in reversed(found.real.items()) if is_within(real, root)}


def _parents(paths: Iterable[str]) -> set[str]:
    return {path.rpartition("/")[0] or "/" for path in paths}


def _is_too_large(path: str) -> bool:
    status = or_none(status_of, path)
    return status is not None and status.st_size > MAX_FILE_BYTES
