"""Every server that concerns a scope: those that its files name, and those that a proxy has stood in front of."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.errors import HealthdError
from healthd.mcp_client.launch import is_loopback
from healthd.memory.backlog import tally
from healthd.memory.servers import Server, configured, distinct, home_beside
from healthd.memory.state import ServerState, keys_in
from healthd.memory.target import Target
from healthd.store import Store
from healthd.workspace import trust
from healthd.workspace.scope import Scope


def servers_for(scope: Scope, *, home: bool = True) -> list[Server]:
    """The workspace's own come first."""
    scopes = [scope, *([home_beside(scope)] if home and not scope.is_home else [])]
    named = [server for one in scopes for server in configured(one)]
    return distinct([*named, *(server for one in scopes for server in remembered_by(one))])


def choose(servers: list[Server], name: str = "") -> Server:
    if not servers:
        message = "No memory server is configured here. Name one in the agent's MCP config, or in [memory.servers]."
        raise HealthdError("no_memory_server", message)
    if not name:
        return servers[0]
    if found := next((server for server in servers if name in (server.name, server.target.key)), None):
        return found
    names = ", ".join(dict.fromkeys(server.name for server in servers))
    raise HealthdError("no_memory_server", f"There is no memory server called {name}. There are: {names}.")


def remembered_by(scope: Scope) -> Iterator[Server]:
    for key in keys_in(scope.store.home):
        facts = ServerState(scope.store.home, key).fact("server", {})
        is_its = facts.get("in_home") if scope.is_home else str(scope.key) in facts.get("users", ())
        if is_its and (server := remembered(scope.store, key)):
            yield server


def remembered(store: Store, key: str) -> Server | None:
    """The server as it was when its writes were taken, whatever its entry says now."""
    state = ServerState(store.home, key)
    if not (facts := state.fact("server")):
        return None
    secrets = state.secrets()
    launch = {**facts["target"], **secrets}
    target = Target(**{**launch, "command": tuple(launch["command"])}, declared=())
    # Worked out afresh, the key would depend on this process's environment.
    vars(target)["key"] = key
    root, fingerprint = facts["trust"]
    is_open = is_loopback(target.url) and facts["is_whole"]
    return Server(
        facts["name"],
        target,
        fingerprint=fingerprint,
        is_trusted=not fingerprint or trust.is_trusted(store, Path(root), fingerprint),
        missing=() if secrets or facts["is_whole"] else ("the credentials that its entry had",),
        in_home=facts["in_home"],
        open_target=target if is_open else None,
    )


def reachable(store: Store, key: str, scopes: Iterable[Scope]) -> Server | None:
    """By an entry that leads to this store now, and has its secrets; failing that, as it was remembered."""
    named = (server for scope in scopes for server in configured(scope))
    return next((one for one in named if one.target.key == key and not one.obstacle), None) or remembered(store, key)


def worth_checking(scope: Scope) -> list[Server]:
    """A server that no file names is of concern only while something is left in its queue."""
    named = configured(scope)
    others = [one for one in remembered_by(scope) if one.in_home == scope.is_home]
    return distinct([*named, *(one for one in others if not tally(scope.store.home, one.target.key).is_clear)])


def advice_on_moving(server: Server, servers: Iterable[Server]) -> str:
    """Empty unless the entry for which its writes were made has come to lead elsewhere."""
    heirs = (one for one in servers if one.source and one.name == server.name)
    if server.source or (heir := next(heirs, None)) is None:
        return ""
    command = f"healthd memory queue retry --server {server.target.key} --to {heir.target.key}"
    return f"The entry has changed since they were made. If it leads to the same memory, run `{command}`."
