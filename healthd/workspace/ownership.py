"""Each real file is guarded once: by the home if it is one of an agent's user-level files, and under one name."""

import os
from collections.abc import Collection
from pathlib import Path

from healthd.agents import all_layouts
from healthd.layouts.survey import Survey
from healthd.probes.files import is_within
from healthd.system import places


def guarded_elsewhere(survey: Survey, paths: Collection[str], *, is_home: bool) -> set[str]:
    """Those of `paths` that lead to a file that is guarded under another name, or by the home."""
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
