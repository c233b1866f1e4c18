"""Where Gemini CLI keeps its files."""

from pathlib import Path

from healthd.layouts.survey import moved_to


def own_folder(home: Path) -> Path:
    return (moved_to("GEMINI_CLI_HOME") or home) / ".gemini"
