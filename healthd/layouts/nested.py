"""Find the instructions that lie in a project's subfolders, whether or not git knows them."""

import collections
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from healthd.layouts.declarations import LeftOut
from healthd.layouts.survey import MAX_DEPTH, Survey
from healthd.probes import names
from healthd.probes.files import is_folder, is_inside
from healthd.probes.views import View

MOST_FOLDERS, MOST_ENTRIES = 5_000, 200_000
_OF_OTHERS = names.BUILT | {"third_party", "third-party", "deps", "DerivedData", ".worktrees"}


def nested_files(survey: Survey, markers: Collection[str]) -> Iterator[str]:
    """A folder with one of the `markers` is another workspace. The shallow folders come first."""
    root, sought = str(survey.root), frozenset(survey.sought)
    others = {".git", *markers}
    kept = {folder for folder, rule in survey.trees if not rule.takes_only_what_it_names} - {root}

    def wants(name: str, is_a_folder: bool) -> bool:
        if is_a_folder:
            return name not in _OF_OTHERS and name not in others and names.is_wanted_folder(name)
        return name in sought

    waiting, folders_left, entries_left = collections.deque([root]), MOST_FOLDERS, MOST_ENTRIES
    not_searched = set(kept)
    while waiting and folders_left and entries_left > 0:
        view = View(waiting.popleft(), wants)
        entries, every_name = view.read()
        folders_left, entries_left = folders_left - 1, entries_left - len(every_name)
        is_another = not others.isdisjoint(every_name)
        if view.folder != root and (is_another or names.is_made_by_a_tool(view.folder, every_name)):
            not_searched.add(view.folder)
            if is_another and ".git" not in every_name:
                survey.declare(LeftOut(Path(view.folder), "it is a workspace of its own, so run `healthd init` in it"))
            continue
        survey.searched.append(view)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                waiting.extend([entry.path] * (entry.path not in kept and entry.path.count("/") <= MAX_DEPTH))
            elif entry.name not in sought or entry.path in survey.resources:
                continue
            elif entry.is_file(follow_symlinks=False) or _is_a_file_within(entry.path, survey.root):
                yield entry.path
            elif entry.is_symlink() and not survey.remembers(entry.path):
                survey.links.add(entry.path)
    if waiting:
        reason = f"it was searched for instructions only as far as {MOST_FOLDERS:,} folders or {MOST_ENTRIES:,} names"
        survey.declare(LeftOut(survey.root, reason, is_partly=True))
    for path in survey.remembered_under(root):
        if path.rpartition("/")[2] in sought and not_searched.isdisjoint(map(str, Path(path).parents)):
            yield path


def _is_a_file_within(link: str, root: Path) -> bool:
    return is_inside(real := os.path.realpath(link), root) and os.path.exists(real) and not is_folder(real)
