"""Cursor."""

from pathlib import Path


def own_folder(home: Path) -> Path:
    return home / ".cursor"
