"""Memory servers answer a real read, and no write waits for them."""

from collections.abc import Iterable

from healthd.checks.base import Check
from healthd.mcp_entries.config import McpConfig
from healthd.model.finding import Finding
from healthd.workspace.scope import Scope


def _may_have_servers(scope: Scope) -> bool:
    """Most scopes have none, and should not pay for loading the memory package."""
    if scope.settings.memory.servers or (scope.store.home / "memory").is_dir():
        return True
    return any(config.entries() for config in scope.inventory.declared(McpConfig))


def _applies(scope: Scope) -> bool:
    if not _may_have_servers(scope):
        return False
    from healthd.memory.servers import worth_checking

    return bool(worth_checking(scope))


def _run(scope: Scope) -> Iterable[Finding]:
    from healthd.memory.findings import findings_of

    return findings_of(scope, MEMORY.interval_in(scope.settings), MEMORY.timeout_in(scope.settings))


MEMORY = Check(
    "memory",
    "memory",
    "Each memory server completes an MCP handshake and a real read, and no write waits for it.",
    _run,
    applies=_applies,
    timeout=25,
    slow=True,
)
