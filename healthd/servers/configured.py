"""The MCP servers that a scope's configs name."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fallbacks.formats import Format
from healthd.agents import all_agents, project_variables
from healthd.layouts.plugins import Plugin, Plugins, filled_in
from healthd.layouts.traces import Traces
from healthd.mcp_client.messages import Json
from healthd.mcp_client.transport import Launch
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.entry import McpEntry, read_entry
from healthd.mcp_entries.shape import EntryShape
from healthd.probes.files import is_within
from healthd.workspace import trust
from healthd.workspace.scope import Scope

if TYPE_CHECKING:
    from healthd.memory.servers import Server as MemoryServer

_USUAL = EntryShape()


class Server(NamedTuple):
    scope: Scope
    name: str
    config: McpConfig
    entry: McpEntry
    table: Json
    """The whole entry, in the usual shape."""
    plugin: Plugin | None = None

    @property
    def key(self) -> str:
        """A plugin's folder changes with its version."""
        return f"{self.config.agent} {self.plugin.name if self.plugin else self.config.path} {self.name}"

    @property
    def agent(self) -> str:
        return next(agent.title for agent in all_agents() if agent.name == self.config.agent)

    @property
    def called(self) -> str:
        return f"MCP server `{self.name}` in {self.scope.show(self.config.path)}"

    @property
    def advice(self) -> str:
        """Where it differs from that for an entry of the user's own."""
        return f"Update the {self.plugin.called} in {self.agent}, or disable it." if self.plugin else ""

    @property
    def start_limit(self) -> float | None:
        """The seconds that its entry gives it to start."""
        limits = ((self.table.get(key), unit) for key, unit in traces_of(self.scope, self.config.agent).start_limits)
        return next(
            (min(one, 1e9) * unit for one, unit in limits if type(one) in (int, float) and one and one > 0), None
        )

    @property
    def fingerprint(self) -> str:
        """Apart from a memory server's, whose trust also lets the daemon run it. Neither grant gives the other."""
        return trust.fingerprint({"handshake": self.entry.what_it_does})

    @property
    def is_trusted(self) -> bool:
        return not self.config.in_project or trust.is_trusted(self.scope.store, self.scope.root, self.fingerprint)

    @property
    def is_off(self) -> bool:
        folder = None if self.scope.is_home else self.scope.root
        return traces_of(self.scope, self.config.agent).is_off(self.name, folder)

    def launch(self) -> tuple[Launch, list[str]]:
        """With the names of the variables that it needs and healthd lacks."""
        return self.entry.expanded(self.scope.root, {**os.environ, **project_variables(self.scope.root)})

    def is_used_in(self, folder: Path) -> bool:
        """Whether this is the entry that its agent starts under that name, when it runs there."""
        traces = traces_of(self.scope, self.config.agent)
        used = next(((one.path, one.table) for one in traces.configs_in(folder) if self.name in one.entries()), None)
        is_this = used is None if self.scope.is_home else used == (self.config.path, self.config.table)
        if self.plugin:
            is_this = used is None and (self.scope.is_home or is_within(folder, self.scope.root))
        return is_this and not traces.is_off(self.name, folder)


def traces_of(scope: Scope, agent: str) -> Traces:
    return next((one for one in scope.inventory.declared(Traces) if one.agent == agent), Traces(agent))


def configured(scope: Scope) -> list[Server]:
    """Without those that their own entry switches off, or that a private entry overrides."""
    own = [
        Server(scope, name, config, entry, table)
        for config in scope.inventory.declared(McpConfig)
        for name, table in config.entries().items()
        if (entry := read_entry(table)) and not (config.private and name in config.private.entries())
    ]
    return own + [
        Server(scope, name, _config(agent, path, in_project=not scope.is_home), entry, table, plugin)
        for agent, plugin in _plugins(scope)
        for name, (path, written) in plugin.servers.items()
        if (entry := read_entry(table := filled_in(written, plugin.variables)))
    ]


def _plugins(scope: Scope) -> list[tuple[str, Plugin]]:
    return [(one.agent, plugin) for one in scope.inventory.declared(Plugins) for plugin in one.enabled()]


def _config(agent: str, path: Path, *, in_project: bool = False) -> McpConfig:
    """It is never declared, so nothing takes its entries for memory servers, or rewrites them."""
    return McpConfig(agent, path, Format.JSON, _USUAL, _USUAL.table, in_project)


def memory_servers(scope: Scope) -> dict[tuple[McpConfig | None, str], "MemoryServer"]:
    """By config and name. The memory check shakes hands with these, and makes a real read too."""
    from healthd.memory import servers as memory

    return {(one.config, one.name): one for one in memory.configured(scope)}


def for_handshakes(scope: Scope) -> list[Server]:
    of_memory = memory_servers(scope)
    servers = [one for one in configured(scope) if (one.config, one.name) not in of_memory and not one.is_off]
    # One with no name stands for all those of a plugin that could not be read.
    unread = ((agent, plugin) for agent, plugin in _plugins(scope) if plugin.unread)
    return servers + [Server(scope, "", _config(agent, one.folder), McpEntry(), {}, one) for agent, one in unread]
