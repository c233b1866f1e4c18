"""MCP servers start, and end with their agent. No check here starts one."""

from collections.abc import Iterable

from healthd.checks import Check
from healthd.layouts.plugins import Plugins
from healthd.mcp_entries.config import McpConfig
from healthd.model import Finding
from healthd.workspace.scope import Memo, Scope

HANDSHAKES = Memo[dict[str, Finding | None]](dict)
"""What `diagnose --deep` found of each server, by its key."""


def _has_servers(scope: Scope) -> bool:
    of_plugins = (plugin.servers for one in scope.inventory.declared(Plugins) for plugin in one.enabled())
    return any(config.entries() for config in scope.inventory.declared(McpConfig)) or any(of_plugins)


# A quiet log does not show that a server works, so only `handshakes` lists the servers among what is working.
@Check("servers", "workspace", applies=_has_servers, interval=300, slow=True)
def check_servers(scope: Scope) -> Iterable[Finding]:
    """No MCP server failed at its latest start, by its agent's own log."""
    from healthd.servers.traces import trace_findings

    return trace_findings(scope, HANDSHAKES[scope])


@Check("orphans", "workspace", applies=_has_servers, interval=300, slow=True)
def check_orphans(scope: Scope) -> Iterable[Finding]:
    """No MCP server has outlived its agent."""
    from healthd.servers.orphans import orphan_findings

    return orphan_findings(scope)


@Check("handshakes", "servers", applies=lambda scope: bool(HANDSHAKES[scope]), interval=300, timeout=30, slow=True)
def check_handshakes(scope: Scope) -> Iterable[Finding]:
    """Only in `diagnose --deep`: each trusted MCP server shakes hands. `timeout` is each server's time limit."""
    return filter(None, HANDSHAKES[scope].values())
