"""A plain copy of the registry, from which a lost database gets it back."""

import contextlib
import os
from pathlib import Path

from healthd.system import places, versioned

_NAME = "workspaces.json"


class RegistryBackup:
    def __init__(self, home: Path) -> None:
        self._files = [home / _NAME]
        # A second copy outlives the whole state directory. Whoever chose a directory wants all state inside it.
        if not os.environ.get("HEALTHD_HOME") and str(home) == places.state_home():
            self._files.append(Path(places.user_settings_file()).with_name(_NAME))

    def read(self) -> dict[Path, dict[str, float]]:
        """Each scope's switches."""
        for document in map(versioned.read, self._files):
            with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
                return {
                    Path(scope): {name: float(value) for name, value in switches.items()}
                    for scope, switches in document["scopes"].items()
                }
        return {}

    def write(self, scopes: dict[Path, dict[str, float]]) -> None:
        facts = {"scopes": {str(scope): switches for scope, switches in scopes.items()}}
        for file in dict.fromkeys(self._files):
            if not versioned.is_newer(versioned.load(file)):
                with contextlib.suppress(OSError):
                    if scopes:
                        versioned.write(file, facts, indent=2)
                    else:
                        file.unlink()
