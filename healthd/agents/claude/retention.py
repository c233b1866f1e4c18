"""Claude Code deletes the sessions of every project after `cleanupPeriodDays`."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.agents.claude import AGENT
from healthd.agents.claude.places import own_folder
from healthd.layouts import Layout
from healthd.layouts.retention import Retention
from healthd.layouts.runtime_files import Files
from healthd.layouts.survey import Survey
from healthd.system.platform import PLATFORM

_KEYS = ("cleanupPeriodDays",)
MANAGED = PLATFORM.system_settings(etc="claude-code", library="ClaudeCode")


def _declare(survey: Survey) -> None:
    folder = own_folder(survey.root)
    retention = Retention(
        AGENT.title,
        Files(folder / "projects", "*/*.jsonl"),
        30,
        folder / "settings.json",
        Format.JSON,
        _KEYS,
        _days_in,
        (_KEYS, 3650),
        functools.partial(_managed, folder),
        remark="A project's own setting is not enough, since a start anywhere else deletes its sessions too.",
    )
    survey.declare(retention)


def _days_in(value: Any) -> float | None:
    return value if type(value) in (int, float) and value >= 1 else None


def _managed(own: Path) -> Iterator[Path]:
    yield own / "remote-settings.json"
    yield Path(MANAGED, "managed-settings.json")
    yield from map(Path, Files(Path(MANAGED, "managed-settings.d"), "*.json").find())


RETENTION = Layout(AGENT.name, home=_declare)
