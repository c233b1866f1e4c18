"""An install that lies above a worktree, where the worktree's agents do not look for it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.agents import all_layouts
from healthd.layouts.bmad.releases import Release
from healthd.layouts.survey import Survey
from healthd.model.resource import Role
from healthd.probes.files import is_within
from healthd.probes.globs import NEVER_ENTERED
from healthd.system import places
from healthd.workspace.inventory import is_credentials
from healthd.workspace.scope import Scope
from healthd.workspace.worktrees import MainWorktree


class SharedInstall(NamedTuple):
    root: Path
    release: Release
    files: list[Path]
    """Those of its own folder, and its skills and commands in the tools' folders."""


def installs_above(scope: Scope) -> Iterator[SharedInstall]:
    """The nearest of each kind that the worktree lacks."""
    known = {release.major for release in scope.inventory.declared(Release)}
    for root in _places(scope):
        for layout in all_layouts():
            has_marker = any(os.path.isdir(root / name) for name in layout.markers)
            if layout.project and has_marker and not layout.home_has_markers:
                layout.project(survey := Survey(root, scope.settings))
                releases = [one for one in survey.declarations if isinstance(one, Release)]
                if releases and releases[0].major not in known and survey.resources:
                    known.add(releases[0].major)
                    yield SharedInstall(root, releases[0], _files(survey, releases))


def _places(scope: Scope) -> list[Path]:
    """The folders that hold both the worktree and its repository, but never the home or one above it."""
    repository = scope.repository
    if repository is None or not repository.is_genuine():
        return []
    main, home = MainWorktree.of(repository), places.user_home()
    above = [folder for folder in repository.top.parents if is_within(repository.common_dir, folder)][:2]
    folders = dict.fromkeys([*above, repository.common_dir.parent])
    # What the main worktree has is git's to bring, or else is offered file by file.
    return [one for one in folders if not is_within(home, one) and not (main and one == main.top)]


def _files(survey: Survey, releases: list[Release]) -> list[Path]:
    """No credentials, no session's state, and nothing that a link leads to."""
    paths = {one.path for one in survey.resources.values()}
    for release in releases:
        for folder, inner, names in os.walk(release.base):
            inner[:] = set(inner) - NEVER_ENTERED
            paths.update(Path(folder, name) for name in names)
    paths -= {one.path for one in survey.resources.values() if one.role is Role.STATE}
    plain = (path for path in paths if os.path.realpath(path) == str(path) and os.path.isfile(path))
    return sorted(path for path in plain if is_within(path, survey.root) and not is_credentials(path.name))
