"""Is another program in the middle of changing the files around a path?"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from healthd.probes.dotfile_managers import Command, targets_of
from healthd.probes.files import is_within
from healthd.probes.git import Repository
from healthd.system import places
from healthd.system.platform import PLATFORM
from healthd.workspace.scope import Scope

if TYPE_CHECKING:
    import psutil

# These change files in several steps, or without the index, so git's lock does not cover all their work.
_GIT_WRITES = (
    *("am", "apply", "bisect", "checkout", "cherry-pick", "clean", "filter-branch", "merge", "mv", "pull"),
    *("read-tree", "rebase", "reset", "restore", "revert", "rm", "sparse-checkout", "stash", "submodule", "switch"),
)
_GIT_ONLY_SHOWS = (["list"], ["show"], ["status"], ["log"], ["visualize"], ["view"])
_GIT_FLAGS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")


def who_is_at_work(scope: Scope, path: Path) -> str:
    """A sentence that names the program, or nothing. Every change waits for this, so it must be quick."""
    # A command such as `undo` has had no need of a survey yet, but only that finds the repositories.
    if not scope.is_surveyed:
        scope.survey()
    for pid, line in PLATFORM.command_lines():
        command = Command.of(line)
        if (_is_git(command) or command.manages_files) and (place := _where_it_works(scope, path, pid, command)):
            return f"{command.program} is at work in {place}."
    return ""


def _is_git(command: Command) -> bool:
    return command.program == "git" or command.program.startswith("git-")


def _where_it_works(scope: Scope, path: Path, pid: int, command: Command) -> Path | None:
    import psutil

    names = {path, Path(os.path.realpath(path.parent)) / path.name, Path(os.path.realpath(path))}
    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if _is_git(command):
            repositories = [outer for inner, _ in scope.git.places(path) for outer in _with_superprojects(inner)]
            return _where_git_works(process, command, repositories, names)
        return None if _has_started_us(process) else _where_it_manages(process, command, names)
    return None


def _with_superprojects(repository: Repository) -> Iterator[Repository]:
    """A linked worktree that lies inside another answers for itself alone."""
    yield repository
    outer = Repository.holding(repository.top.parent) if "modules" in repository.git_dir.parts else None
    if outer and outer.top != repository.top and is_within(repository.git_dir, outer.git_dir / "modules"):
        yield from _with_superprojects(outer)


def _where_git_works(
    process: "psutil.Process", command: Command, repositories: list[Repository], names: set[Path]
) -> Path | None:
    """git runs in the top of its work tree."""
    cwd = Path(process.cwd())
    for repository in repositories:
        if repository.is_locked() and is_within(cwd, repository.top):
            return repository.top
    # Dotfiles are often kept in a bare repository, of which the work tree shows nothing.
    is_of_a_bare_one = any(is_within(name, cwd) for name in names) and Repository.holding(cwd) is None
    is_here = cwd in [repository.top for repository in repositories] if repositories else is_of_a_bare_one
    is_writing = _changes_files(command.arguments)
    return cwd if is_here and is_writing and not _has_started_us(process) else None


def _changes_files(arguments: list[str]) -> bool:
    while arguments and arguments[0].startswith("-"):
        arguments = arguments[2 if arguments[0] in _GIT_FLAGS_WITH_A_VALUE else 1 :]
    return bool(arguments) and arguments[0] in _GIT_WRITES and arguments[1:2] not in _GIT_ONLY_SHOWS


def _where_it_manages(process: "psutil.Process", command: Command, names: set[Path]) -> Path | None:
    import psutil

    cwd, is_forked = "", False
    with contextlib.suppress(psutil.Error):
        cwd = process.cwd()
        is_forked = (parent := process.parent()) is not None and parent.name() == process.name()
    targets = targets_of(command, cwd, places.user_home(), is_forked=is_forked)
    return next((target for target in targets if any(is_within(name, target) for name in names)), None)


def _has_started_us(process: "psutil.Process") -> bool:
    """A hook that runs healthd would wait for ever on the program that waits for it."""
    import psutil

    return process in psutil.Process().parents()
