"""Claude Code."""

from pathlib import Path

from healthd.layouts.base.homes import moved_to


def own_folder(home: Path) -> Path:
    return moved_to("CLAUDE_CONFIG_DIR") or home / ".claude"
