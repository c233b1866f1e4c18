"""A memory graph that lives in npx's cache."""

import contextlib
from collections.abc import Iterable

from healthd.checks import Check
from healthd.mcp_entries.config import McpConfig
from healthd.model import Finding
from healthd.store import StoreError
from healthd.workspace.scope import HOME_KEY, Scope

_TOPIC = "graphs in a cache 1"


def _applies(scope: Scope) -> bool:
    """Most scopes have no such entry, and should not pay for loading the memory package."""
    if any("server-memory" in str(config.entries()) for config in scope.inventory.declared(McpConfig)):
        return True
    with contextlib.suppress(StoreError):
        return scope.is_home and bool(scope.store.notes.on(HOME_KEY, _TOPIC))
    return False


@Check("memory-cache", "workspace", applies=_applies, interval=300, after_change=True, slow=True)
def check_memory_cache(scope: Scope) -> Iterable[Finding]:
    """No memory server keeps its graph in npx's cache."""
    from healthd.memory.npx_cache import cache_findings

    return cache_findings(scope, _TOPIC)
