"""A plain copy of the registry, from which a lost database gets it back."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from fallbacks.durable import write_atomic
from healthd import places
from healthd.store.locks import private_folder

_FORMAT = 1
_NAME = "workspaces.json"


class RegistryBackup:
    def __init__(self, home: Path) -> None:
        self._files = [home / _NAME]
        # A second copy outlives the whole state directory. Whoever chose a directory wants all state inside it.
        if not os.environ.get("HEALTHD_HOME") and str(home) == places.state_home():
            self._files.append(Path(places.user_settings_file()).with_name(_NAME))

    def read(self) -> dict[Path, dict[str, float]]:
        """Each scope's switches."""
        for document in map(_load, self._files):
            with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
                if document["format"] == _FORMAT:
                    return {
                        Path(scope): {name: float(value) for name, value in switches.items()}
                        for scope, switches in document["scopes"].items()
                    }
        return {}

    def write(self, scopes: dict[Path, dict[str, float]]) -> None:
        document = {"format": _FORMAT, "scopes": {str(scope): switches for scope, switches in scopes.items()}}
        for file in dict.fromkeys(self._files):
            found = _load(file).get("format")
            if not isinstance(found, int) or found <= _FORMAT:
                with contextlib.suppress(OSError):
                    if scopes:
                        write_atomic(private_folder(file.parent) / _NAME, json.dumps(document, indent=2).encode())
                    else:
                        file.unlink()


def _load(file: Path) -> dict[str, Any]:
    try:
        document = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
