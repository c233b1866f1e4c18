"""Paths as a variable or a file names them."""

import os
from pathlib import Path


def moved_to(variable: str, home: Path | None = None) -> Path | None:
    """Where a variable has moved some files, if it is set. List it in the layout's `path_variables`."""
    value = os.environ.get(variable, "").strip()
    return absolute(value, home) if value not in ("", "undefined", "null") else None


def absolute(name: str, home: Path | None = None) -> Path:
    """`home` is what `~` stands for, where that is not the user's home."""
    if home and (name == "~" or name.startswith("~/")):
        name = f"{home}{name[1:]}"
    return Path(os.path.abspath(os.path.expanduser(name)))


def join(folder: Path, reference: str) -> Path:
    """A path as a file names it, with either kind of slash."""
    return Path(os.path.normpath(folder / reference.replace("\\", "/").replace("\0", "")))
