"""Memory servers answer a real read, and no write waits for them."""

from collections.abc import Iterable

from healthd.checks import Check
from healthd.mcp_entries.config import McpConfig
from healthd.model import Finding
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


@Check("memory", "memory", applies=_applies, timeout=25, slow=True)
def check_memory(scope: Scope) -> Iterable[Finding]:
    """Each memory server passes a real read, over MCP or plain HTTP, and no write waits for it."""
    from healthd.memory.findings import findings_of

    return findings_of(scope, check_memory.interval_in(scope.settings), check_memory.timeout_in(scope.settings))
