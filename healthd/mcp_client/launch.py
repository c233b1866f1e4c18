"""How to start or reach one server."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Launch:
    """A command, a URL, or both where the command is only a bridge to the URL."""

    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment of whoever starts it."""
    cwd: str = ""
    url: str = ""
    transport: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    profile: str = ""

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.env}
