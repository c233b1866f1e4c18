"""Agents let a variable move their user-level files."""

import os
from pathlib import Path


def moved_to(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None
