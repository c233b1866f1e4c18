"""Where OpenClaw keeps its files."""

import os
import re
from pathlib import Path

from healthd.layouts.survey import moved_to


def own_home(home: Path) -> Path:
    """What `~` stands for in its paths."""
    return moved_to("OPENCLAW_HOME") or home


def own_folder(home: Path) -> Path:
    return moved_to("OPENCLAW_STATE_DIR", own_home(home)) or own_home(home) / ".openclaw"


def main_config(home: Path) -> Path:
    return moved_to("OPENCLAW_CONFIG_PATH", own_home(home)) or own_folder(home) / "openclaw.json"


def profile_suffix() -> str:
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    return f"-{profile}" if re.fullmatch(r"[\w-]+", profile) and profile.lower() != "default" else ""
