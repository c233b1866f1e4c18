"""Where Claude Code keeps its files."""

from pathlib import Path

from healthd.layouts.survey import moved_to


def own_folder(home: Path) -> Path:
    return moved_to("CLAUDE_CONFIG_DIR") or home / ".claude"


def plugins_folder(home: Path) -> Path:
    return moved_to("CLAUDE_CODE_PLUGIN_CACHE_DIR") or own_folder(home) / "plugins"


def main_config(home: Path) -> Path:
    """It lies beside the agent's folder, unless that was moved: then it lies inside."""
    return (moved_to("CLAUDE_CONFIG_DIR") or home) / ".claude.json"
