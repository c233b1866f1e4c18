"""What a scope holds, and which changes on disk would alter that."""

import fnmatch
import functools
import itertools
import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from healthd.agents import all_layouts
from healthd.layouts.survey import Survey, join
from healthd.model import Resource, Role
from healthd.probes.files import exists, is_credentials, is_within, signature
from healthd.probes.globs import name_matches
from healthd.system import places

T = TypeVar("T")
_DATABASE = re.compile(r"(?i).*\.(db|sqlite3?)(-wal|-shm|-journal)?")


class Inventory:
    def __init__(self, survey: Survey, *, is_home: bool = False, root_is_home: bool = False) -> None:
        self.root = survey.root
        self.layouts: list[str] = []
        of_agents: list[str] = []
        for layout in all_layouts():
            declare = layout.home if is_home else layout.project
            if declare and (is_home or not (root_is_home and layout.home_has_markers)):
                before = len(survey.resources)
                declare(survey)
                if len(survey.resources) > before and layout.name not in self.layouts:
                    self.layouts.append(layout.name)
                if layout.home_has_markers:
                    of_agents += itertools.islice(survey.resources, before, None)
        for path in _guarded_elsewhere(survey, of_agents, is_home=is_home):
            del survey.resources[path]
        ignored = survey.settings.ignore.paths
        self._ignored = [str(join(self.root, os.path.expanduser(pattern))) for pattern in ignored]
        self.resources = {
            path: replace(one, traits=replace(one.traits, secret=True)) if is_credentials(one.path.name) else one
            for path, one in survey.resources.items()
            # Another program's database is never copied or replaced as bytes.
            if not self.ignores(path) and not _DATABASE.fullmatch(one.path.name)
        }
        self.links = survey.links
        self._declarations = survey.declarations
        self._inputs, self._probes, self._listings = survey.inputs, survey.probes, survey.listings

    def of_role(self, *roles: Role) -> list[Resource]:
        return [resource for resource in self.resources.values() if resource.role in roles]

    def declared(self, kind: type[T]) -> list[T]:
        return [declaration for declaration in self._declarations if isinstance(declaration, kind)]

    def ignores(self, path: Path | str) -> bool:
        root = str(self.root)
        return any(
            is_within(path, pattern) or fnmatch.fnmatchcase(str(path).removeprefix(root), pattern.removeprefix(root))
            for pattern in self._ignored
        )

    @functools.cached_property
    def folders(self) -> frozenset[str]:
        """Every folder in which a change matters, present or not."""
        folders = {str(self.root)}
        parents = map(os.path.dirname, [*self.resources, *self._inputs, *self._probes])
        for folder in [*parents, *self._listings]:
            while folder not in folders:
                folders.add(folder)
                if not is_within(folder, self.root):
                    break
                folder = os.path.dirname(folder)
        return frozenset(folders)

    def is_altered_by(self, path: str, is_folder: bool) -> bool:
        """Whether a change at `path` calls for a new survey."""
        if path in self._inputs or path in self.folders:
            return True
        if path in self.resources:
            return is_folder
        folder, name = os.path.split(path)
        parts = self._listings[folder][1] if folder in self._listings else ()
        return path in self._probes or any(name_matches(name, part) for part in parts if is_folder or part != "**")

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
        )


def _guarded_elsewhere(survey: Survey, paths: Collection[str], *, is_home: bool) -> set[str]:
    """Each real file is guarded once. These lead to one that is guarded under another name, or by the home."""
    real = _real_paths(paths)
    taken = set() if is_home or not paths else _of_home(survey)
    duplicates = set()
    for path in paths:
        if real[path] in taken or (real[path] != path and real[path] in survey.resources):
            duplicates.add(path)
        else:
            taken.add(real[path])
    return duplicates


def _of_home(workspace: Survey) -> set[str]:
    home = Survey(Path(places.user_home()), workspace.settings, follows_references=False)
    for layout in all_layouts():
        if layout.home and layout.home_has_markers:
            layout.home(home)
    return {real for real in _real_paths(home.resources).values() if is_within(real, workspace.root)}


def _real_paths(paths: Collection[str]) -> dict[str, str]:
    folders = {folder: os.path.realpath(folder) for folder in set(map(os.path.dirname, paths))}
    return {
        path: os.path.realpath(path)
        if os.path.islink(path)
        else os.path.join(folders[os.path.dirname(path)], os.path.basename(path))
        for path in paths
    }
