"""Gemini CLI deletes a project's old sessions when it starts there, as `general.sessionRetention` says."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.agents.gemini import AGENT
from healthd.agents.gemini.places import own_folder
from healthd.documents import at, text_at
from healthd.layouts import Layout
from healthd.layouts.retention import Retention
from healthd.layouts.runtime_files import Files
from healthd.layouts.survey import Survey, moved_to
from healthd.probes.files import read_state
from healthd.system.platform import PLATFORM

_KEYS = ("general", "sessionRetention")
_DEFAULT_DAYS = 30
_DAYS_IN_A = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_SYSTEM = PLATFORM.system_settings(etc="gemini-cli", library="GeminiCli")
_VARIABLES = ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH")


def _declare(survey: Survey) -> None:
    folder = own_folder(survey.root)
    retention = Retention(
        AGENT.title,
        Files(folder / "tmp", "*/chats/session-*.json*"),
        _DEFAULT_DAYS,
        folder / "settings.json",
        Format.JSONC,
        _KEYS,
        _days_in,
        ((*_KEYS, "maxAge"), "3650d"),
        _system_settings,
        _project_settings,
        when="when it starts in their project",
    )
    survey.declare(retention)


def _days_in(value: Any) -> float | None:
    """`maxCount` alone is no choice, since the default age still applies beside it."""
    is_enabled, age = at(value, "enabled"), text_at(value, "maxAge")
    if is_enabled is False:
        return math.inf
    if found := re.fullmatch(r"(\d{1,9})([hdwm])", age):
        return int(found[1]) * _DAYS_IN_A[found[2]]
    # An age that it cannot read switches the cleanup off.
    return math.inf if age else _DEFAULT_DAYS if is_enabled else None


def _system_settings() -> Iterator[Path]:
    settings = moved_to("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or Path(_SYSTEM, "settings.json")
    yield settings
    yield moved_to("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or settings.parent / "system-defaults.json"


def _project_settings(chats: Path) -> Path | None:
    root = os.fsdecode(read_state(chats.parent / ".project_root").data).strip()
    return Path(root, ".gemini/settings.json") if os.path.isabs(root) and "\0" not in root else None


RETENTION = Layout(AGENT.name, home=_declare, path_variables=_VARIABLES)
