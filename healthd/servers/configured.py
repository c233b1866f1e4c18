"""The MCP servers that a scope's configs name."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from healthd.agents import all_agents, project_variables
from healthd.layouts.traces import Traces
from healthd.mcp_client.messages import Json
from healthd.mcp_client.transport import Launch
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.entry import McpEntry, read_entry
from healthd.workspace import trust
from healthd.workspace.scope import Scope

if TYPE_CHECKING:
    from healthd.memory.servers import Server as MemoryServer


class Server(NamedTuple):
    scope: Scope
    name: str
    config: McpConfig
    entry: McpEntry
    table: Json
    """The whole entry, in the usual shape."""

    @property
    def key(self) -> str:
        return f"{self.config.agent} {self.config.path} {self.name}"

    @property
    def agent(self) -> str:
        return next(agent.title for agent in all_agents() if agent.name == self.config.agent)

    @property
    def called(self) -> str:
        return f"MCP server `{self.name}` in {self.scope.show(self.config.path)}"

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
        return is_this and not traces.is_off(self.name, folder)


def traces_of(scope: Scope, agent: str) -> Traces:
    return next((one for one in scope.inventory.declared(Traces) if one.agent == agent), Traces(agent))


def configured(scope: Scope) -> list[Server]:
    """Without those that their own entry switches off, or that a private entry overrides."""
    return [
        Server(scope, name, config, entry, table)
        for config in scope.inventory.declared(McpConfig)
        for name, table in config.entries().items()
        if (entry := read_entry(table)) and not (config.private and name in config.private.entries())
    ]


def memory_servers(scope: Scope) -> dict[tuple[McpConfig | None, str], "MemoryServer"]:
    """By config and name. The memory check shakes hands with these, and makes a real read too."""
    from healthd.memory import servers as memory

    return {(one.config, one.name): one for one in memory.configured(scope)}


def for_handshakes(scope: Scope) -> list[Server]:
    of_memory = memory_servers(scope)
    return [one for one in configured(scope) if (one.config, one.name) not in of_memory and not one.is_off]
