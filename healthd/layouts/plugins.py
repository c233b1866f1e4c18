"""An agent's enabled plugins. They are the agent's to install and replace, so none is guarded or watched."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.documents import json_in, parsed
from healthd.probes.files import or_none, read_state, signature
from healthd.system.deadline import entries_of

MOST_PLUGINS = 200
NOT_READ = "healthd does not read the entries of this agent's plugins"


class Plugin(NamedTuple):
    name: str
    folder: Path
    variables: Mapping[str, str]
    """Those that the agent fills in for it."""
    servers: Mapping[str, tuple[Path, Any]]
    """The file and the entry of each, under the name that the agent gives it."""
    hooks: Iterable[tuple[Path, Any]] = ()
    """Each table of hooks, with its file."""
    unread: str = ""
    """A clause that says why it has servers that are not among `servers`."""
    has_settings: bool = False
    """The agent hands its servers values that the user gave at the install."""
    kind: str = "plugin"
    """The agent's word for it."""

    @property
    def called(self) -> str:
        return f"{self.kind} `{self.name}`"


class Plugins(NamedTuple):
    agent: str
    enabled: Callable[[], Iterable[Plugin]]
    """In a workspace, only those that its own files enable. Checks call this, and a survey does not."""


def folders_in(base: Path) -> list[Path]:
    return [base / name for name in sorted(one.name for one in or_none(entries_of, str(base)) or ())[:MOST_PLUGINS]]


def document_of(path: Path, format: Format = Format.JSON) -> Any:
    """None if it is missing or damaged. The result is shared, so it must not be changed."""
    return (now := signature(path)) and _document_of(path, format, now)


@functools.lru_cache(maxsize=4 * MOST_PLUGINS)
def _document_of(path: Path, format: Format, _signature: int) -> Any:
    data = read_state(path).data
    return json_in(data) if format is Format.JSON else parsed(data, format)


def filled_in(value: Any, variables: Mapping[str, str], depth: int = 8) -> Any:
    """With each `${NAME}` replaced, in every text of a document."""
    if isinstance(value, str):
        return re.sub(r"\$\{([^{}]+)\}", lambda found: variables.get(found[1], found[0]), value)
    if depth and isinstance(value, dict):
        return {key: filled_in(one, variables, depth - 1) for key, one in value.items()}
    return [filled_in(one, variables, depth - 1) for one in value] if depth and isinstance(value, list) else value
