"""Whether an entry would still work once it goes through the proxy."""

from healthd.errors import HealthdError
from healthd.memory import health
from healthd.memory.servers import Server
from healthd.memory.state import ServerState
from healthd.workspace.scope import Scope


def check_protectable(scope: Scope, server: Server) -> None:
    """Raises HealthdError with the reason. A command, even a bridge, signs in by itself and is run as it is."""
    target, seconds = server.target, scope.settings.memory.timeout
    if target.command:
        return
    agent = server.config.agent if server.config else "the agent"
    consequence = f"Through the proxy, {agent} would lose `{server.name}`, so the entry stays as it is."
    if server.entry and server.entry.sign_in:
        reason = f"The entry signs in with `{server.entry.sign_in}`, which the proxy cannot do."
        raise HealthdError("needs_sign_in", f"{reason} {consequence}")
    if not target.url.startswith(("http://", "https://", "${")):
        raise HealthdError("unsupported_url", f"The proxy speaks only to http:// and https:// URLs. {consequence}")
    if server.obstacle:
        return
    found = health.examine(ServerState(scope.store.home, target.key), target, seconds, seconds, 0)
    if status := found.refused_with:
        asks = "does not accept the entry's headers" if target.headers else "asks the agent to sign in"
        reason = f"The server {asks} ({status}), and the proxy cannot sign in."
        raise HealthdError("needs_sign_in", f"{reason} {consequence}")
