"""Where Codex keeps its files."""

from pathlib import Path

from healthd.layouts.survey import moved_to


def own_folder(home: Path) -> Path:
    return moved_to("CODEX_HOME") or home / ".codex"
