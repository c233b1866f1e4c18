"""Where healthd keeps its own files. Hooks import this, so it stays as light as `os`."""

import os
import sys


def user_home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def state_home() -> str:
    chosen = os.environ.get("HEALTHD_HOME")
    return os.path.abspath(os.path.expanduser(chosen)) if chosen else _platform("XDG_STATE_HOME", ".local/state")


def cache_home() -> str:
    return _platform("XDG_CACHE_HOME", ".cache")


def user_settings_file() -> str:
    return os.path.join(_platform("XDG_CONFIG_HOME", ".config"), "healthd.toml")


def _platform(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    if not os.path.isabs(base):
        base = os.path.join(user_home(), "Library/Application Support" if sys.platform == "darwin" else default)
    return os.path.join(base, "healthd")
