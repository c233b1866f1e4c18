"""A repository's linked worktrees, and what only its main one has."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from healthd.probes.files import read_state
from healthd.probes.git import Repository
from healthd.store import Store, StoreError

_AT_ONCE = 200


class Worktree(NamedTuple):
    top: Path
    git_dir: Path
    is_checked_out: bool
    """git holds a lock on a new worktree until it has written its files and its index."""


def admin_folders(repository: Repository) -> list[Path]:
    """Where git keeps what it knows of each linked worktree."""
    folder = repository.common_dir / "worktrees"
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except OSError:
        return []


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
