"""Where a running rsync, stow or other manager of dotfiles is changing files, going by its command line."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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


class Command(NamedTuple):
    program: str
    arguments: list[str]

    @classmethod
    def of(cls, line: list[str]) -> "Command":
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


def targets_of(command: Command, cwd: str, home: str, *, is_forked: bool) -> Iterator[Path]:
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
