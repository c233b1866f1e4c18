"""Is git, rsync, stow or another manager of dotfiles in the middle of changing the files around a path?"""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from healthd.probes.files import is_within
from healthd.probes.git import Repository
from healthd.system import places
from healthd.system.platform import PLATFORM
from healthd.workspace.scope import Scope

# These change files in several steps, or without the index, so git's lock does not cover all their work.
_GIT_WRITES = (
    *("am", "apply", "bisect", "checkout", "cherry-pick", "clean", "filter-branch", "merge", "mv", "pull"),
    *("read-tree", "rebase", "reset", "restore", "revert", "rm", "sparse-checkout", "stash", "submodule", "switch"),
)
_GIT_ONLY_SHOWS = (["list"], ["show"], ["status"], ["log"], ["visualize"], ["view"])
_GIT_FLAGS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_INTERPRETER = re.compile(r"(?:python|perl|ruby|bash|dash|zsh|sh|env)[\d.]*", re.IGNORECASE)
_STOWS = ("stow", "xstow")
_SYNCS = ("rsync", "openrsync")
# With the commands that write, where others may stay open for long, as `chezmoi cd` does.
_MANAGERS: dict[str, tuple[str, ...]] = {
    "chezmoi": ("apply", "update", "init", "destroy"),
    "dotbot": (),
    "dotdrop": ("install", "uninstall", "import"),
    "dotter": (),
    "home-manager": ("switch",),
    "homesick": ("link", "symlink", "unlink", "pull", "track"),
    "mackup": (),
    "mkrc": (),
    "rcdn": (),
    "rcup": (),
    "tuckr": (),
    "vcsh": ("clone", "pull", "delete"),
    "yadm": ("alt", "bootstrap", "checkout", "clone", "decrypt", "merge", "pull", "rebase", "reset", "stash"),
}
_TARGET_FLAGS = ("-t", "--target", "-D", "--destination")


class _Command(NamedTuple):
    program: str
    arguments: list[str]

    @classmethod
    def of(cls, line: list[str]) -> "_Command":
        """A script goes by its own name, not by its interpreter's."""
        if line and _INTERPRETER.fullmatch(os.path.basename(line[0])):
            script = next((at for at, word in enumerate(line) if at and not word.startswith("-")), len(line))
            line = line[script:]
        return cls(os.path.basename(line[0]) if line else "", line[1:])

    @property
    def manages_files(self) -> bool:
        if self.program in _MANAGERS:
            verbs = _MANAGERS[self.program]
            return (not verbs or any(verb in self.arguments for verb in verbs)) and "watch" not in self.arguments
        return self.program in (*_STOWS, *_SYNCS)


def _targets_of(command: _Command, cwd: str, home: str, *, is_forked: bool) -> Iterator[Path]:
    """The files and folders that it may change. `cwd` is empty where it is not known."""
    arguments = command.arguments
    if command.program in _SYNCS:
        names = _of_rsync(arguments, is_forked)
    elif command.program in _STOWS:
        # It runs in its target. Before that it changes nothing.
        names = [".", *filter(os.path.isabs, _values_of(arguments, _TARGET_FLAGS[:2]))]
    else:
        # A project that merely lies in the home is none of its business.
        names = [os.path.join(home, name) for name in os.listdir(home) if name.startswith(".")]
        names += _values_of(arguments, _TARGET_FLAGS)
    return (Path(os.path.realpath(os.path.join(cwd, name))) for name in names if cwd or os.path.isabs(name))


def _of_rsync(arguments: list[str], is_forked: bool) -> list[str]:
    """The side that receives forks, and runs in the destination. One that only reads, as a backup does, is no bar."""
    paths = [word for word in arguments if not word.startswith("-") and ":" not in word.partition("/")[0]]
    if "--remove-source-files" in arguments:
        return [".", *paths]
    if "--sender" in arguments or "--dry-run" in arguments:
        return []
    destination = [word for word in paths[-1:] if word == arguments[-1] and os.path.isabs(word)]
    return [".", *destination] if is_forked else destination


def _values_of(arguments: list[str], flags: tuple[str, ...]) -> list[str]:
    apart = [value for flag, value in itertools.pairwise(arguments) if flag in flags]
    return apart + [word.partition("=")[2] for word in arguments if "=" in word and word.partition("=")[0] in flags]


def who_is_at_work(scope: Scope, *paths: Path) -> str:
    """A sentence that names the program, or nothing. Every change waits for this, so it must be quick."""
    # A command such as `undo` has had no need of a survey yet, but only that finds the repositories.
    if not scope.is_surveyed:
        scope.survey()
    for pid, line in PLATFORM.command_lines():
        command = _Command.of(line)
        for path in paths if _is_git(command) or command.manages_files else ():
            if place := _where_it_works(scope, path, pid, command):
                return f"{command.program} is at work in {place}."
    return ""


def _is_git(command: _Command) -> bool:
    return command.program == "git" or command.program.startswith("git-")


def _where_it_works(scope: Scope, path: Path, pid: int, command: _Command) -> Path | None:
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
    process: psutil.Process, command: _Command, repositories: list[Repository], names: set[Path]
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


def _where_it_manages(process: psutil.Process, command: _Command, names: set[Path]) -> Path | None:
    cwd, is_forked = "", False
    with contextlib.suppress(psutil.Error):
        cwd = process.cwd()
        is_forked = (parent := process.parent()) is not None and parent.name() == process.name()
    targets = _targets_of(command, cwd, places.user_home(), is_forked=is_forked)
    return next((target for target in targets if any(is_within(name, target) for name in names)), None)


def _has_started_us(process: psutil.Process) -> bool:
    """A hook that runs healthd would wait for ever on the program that waits for it."""
    return process in psutil.Process().parents()
