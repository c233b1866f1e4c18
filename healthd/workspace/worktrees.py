"""A repository's linked worktrees, and what one lacks: the files of the main one, and any install above it."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from healthd.agents import all_layouts
from healthd.layouts.bmad.releases import Release
from healthd.layouts.survey import Survey
from healthd.model import Role
from healthd.probes.files import is_credentials, is_within, or_none, read_state
from healthd.probes.git import Repository
from healthd.probes.globs import NEVER_ENTERED
from healthd.store import Store, StoreError
from healthd.system import places
from healthd.workspace.scope import Scope

_AT_ONCE = 200


class Worktree(NamedTuple):
    top: Path
    git_dir: Path
    is_checked_out: bool
    """git holds a lock on a new worktree until it has written its files and its index."""


def admin_folders(repository: Repository) -> list[Path]:
    """Where git keeps what it knows of each linked worktree."""
    folder = repository.common_dir / "worktrees"
    return [folder / name for name in sorted(or_none(os.listdir, folder) or ())]


def linked_worktrees(repository: Repository) -> Iterator[Worktree]:
    """Only those that point back, so that a repository cannot claim just any folder."""
    for git_dir in admin_folders(repository):
        named = os.fsdecode(read_state(git_dir / "gitdir", limit=2**16).data).strip()
        if not named or "\0" in named:
            continue
        linked = Repository.at(Path(os.path.realpath(git_dir / named)).parent)
        if linked and linked.git_dir == Path(os.path.realpath(git_dir)) and linked.is_genuine():
            is_checked_out = linked.index_file.exists() or not (git_dir / "locked").exists()
            yield Worktree(linked.top, git_dir, is_checked_out)


def repository_to_follow(root: Path) -> Repository | None:
    """The repository whose worktrees are guarded with `root`. A linked one counts only if there is no main one."""
    found = Repository.holding(root)
    return None if found and found.common_dir.name == ".git" and found.main_worktree != found.top else found


def twin_in(worktree: Worktree, root: Path, repository: Repository, store: Store) -> Path | None:
    """The folder in that worktree that matches `root`, if it is to be guarded."""
    twin = worktree.top / root.relative_to(repository.top)
    with contextlib.suppress(OSError, StoreError):
        if store.registry.of(twin).forgotten_at > (worktree.git_dir / "commondir").stat().st_mtime:
            return None
    return twin if worktree.is_checked_out and twin.is_dir() else None


def twins_of(root: Path, store: Store) -> list[Path]:
    if (repository := repository_to_follow(root)) is None:
        return []
    return [twin for one in linked_worktrees(repository) if (twin := twin_in(one, root, repository, store))]


class MainWorktree(Repository):
    @classmethod
    def of(cls, linked: Repository | None) -> "MainWorktree | None":
        """None unless `linked` is a linked worktree of a repository that has a main one."""
        if linked is None or not linked.is_linked_worktree or linked.common_dir.name != ".git":
            return None
        # A bare repository may be called `.git` too, but has no index.
        has_main = linked.is_genuine() and (linked.common_dir / "index").exists()
        return cls(linked.main_worktree, linked.common_dir) if has_main else None

    def ignored_among(self, paths: Sequence[Path]) -> Iterator[Path]:
        """Raises GitError."""
        for start in range(0, len(paths), _AT_ONCE):
            names = map(self.relative, paths[start : start + _AT_ONCE])
            listing = self._run("ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--", *names) or b""
            yield from (self.top / os.fsdecode(name) for name in listing.split(b"\0")[:-1])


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
