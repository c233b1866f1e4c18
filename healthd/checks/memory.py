"""Memory servers answer a real read, and no write waits for them."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from healthd.checks.base import Check
from healthd.mcp_entries.config import McpConfig
from healthd.model.finding import Finding
from healthd.probes.files import read_state, signature
from healthd.workspace.scope import Scope

_NAMES_A_SERVER = re.compile(rb"command|[uU]rl")


def _may_have_servers(scope: Scope) -> bool:
    """Most scopes have none, and should not pay for the code that reads entries."""
    if scope.settings.memory.servers or (scope.store.home / "memory").is_dir():
        return True
    configs = scope.inventory.declared(McpConfig)
    return any(config.shape.keys or _names_a_server(config.path, signature(config.path)) for config in configs)


@functools.lru_cache(maxsize=256)
def _names_a_server(path: Path, _signature: int | None) -> bool:
    return _NAMES_A_SERVER.search(read_state(path).data) is not None


def _applies(scope: Scope) -> bool:
    if not _may_have_servers(scope):
        return False
    from healthd.memory.known_servers import worth_checking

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
