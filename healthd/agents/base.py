"""The contract of an agent: all that healthd knows about it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.layouts import Layout
from healthd.layouts.guarding import guard_config
from healthd.layouts.integration import Destination, Part
from healthd.layouts.survey import Survey
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.shape import EntryShape
from healthd.model import Traits


class Hooks(NamedTuple):
    """What the agent sends to `healthd hook NAME`, and takes back. It is cached as JSON."""

    starts: tuple[str, ...] = ()
    """The events at the start of a session."""
    tool_results: tuple[str, ...] = ()
    """Those after a tool call, whether it passed or failed. Loops are found in them."""
    others: tuple[str, ...] = ()
    """Further ones, at which it can be told what healthd has changed."""
    reply: Mapping[str, Any] | None = None
    """The reply, with "$text" and "$event" for values. By default it is the usual one of `hooks.dialects`."""
    keys: Mapping[str, str] | None = None
    """Its own names for an event's usual keys, such as `hook_event_name`, `session_id`, `cwd` and `tool_input`."""
    alert_key: str = ""
    """The key of a reply whose text it shows to the person at the start of a session, if it has one."""

    @property
    def events(self) -> tuple[str, ...]:
        return (*self.starts, *self.tool_results, *self.others)


class ProjectList(NamedTuple):
    """Where an agent notes the folders that it has worked in."""

    path: Path
    """A file or a folder. It is read again only when its `stat`, or that of its SQLite log, has changed."""
    read: Callable[[Path], Iterable[str]]
    """Gives the folders' paths. It may raise if the list is damaged."""


@dataclass(frozen=True, kw_only=True)
class Agent(Layout):
    """Its name, files, markers and the variables that move its files are the fields of a Layout."""

    title: str
    programs: tuple[str, ...] = ()
    """Its commands. One on the PATH shows that it is installed, as do its files in the home."""
    project_lists: Callable[[Path], Iterable[ProjectList]] = lambda _: ()
    """For a home, its lists of projects, from which `healthd setup` and the daemon take up workspaces."""
    home_has_markers: bool = True
    runtime_files: Callable[[Survey], None] | None = None
    """Declares its folder, logs, locks and transcripts in the home, with the types of `layouts.runtime_files`."""
    recovery_states: Callable[[Path], list[Path]] = lambda _: []
    """For a home, where a self-recovery skill of its own may keep the `state.yaml` that triage updates."""
    variable_prefixes: tuple[str, ...] = ()
    """How the variables begin that it sets for its children. They never say where a memory server's store is."""
    project_variables: tuple[str, ...] = ()
    """Those that it expands to the project's folder in an MCP entry."""
    mcp: EntryShape = field(default_factory=EntryShape)
    hooks: Hooks = field(default_factory=Hooks)
    integration: Callable[[Destination], Iterable[Part]] | None = None
    """What `healthd integrate` puts into it."""

    def guard_servers(self, survey: Survey, path: Path, format: Format, traits: Traits) -> None:
        """Guard a config that names its MCP servers, if there is one."""
        if guard_config(survey, path, format, traits):
            survey.declare(self.mcp_config(path, format, in_project=not survey.is_at_home))

    def mcp_config(self, path: Path, format: Format, *, in_project: bool = False) -> McpConfig:
        return McpConfig(self.name, path, format, self.mcp, self.mcp.table, in_project)
