"""Agents let a variable move their user-level files."""

import os
from pathlib import Path


def moved_to(variable: str, home: Path | None = None) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return expand(value, home) if value not in ("", "undefined", "null") else None


def expand(name: str, home: Path | None = None) -> Path:
    """An absolute path. `home` is what `~` stands for, where that is not the user's home."""
    if home and (name == "~" or name.startswith("~/")):
        name = f"{home}{name[1:]}"
    return Path(os.path.abspath(os.path.expanduser(name)))
