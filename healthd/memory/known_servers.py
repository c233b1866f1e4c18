"""Every server that concerns a scope: those that its files name, and those remembered from earlier writes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.errors import HealthdError
from healthd.mcp_client.launch import is_loopback
from healthd.mcp_client.messages import Json
from healthd.memory.backlog import tally
from healthd.memory.servers import Server, configured, distinct, home_beside
from healthd.memory.state import ServerState, keys_in
from healthd.memory.target import Target, is_secret, masked_words
from healthd.redact import mask
from healthd.store import Store
from healthd.workspace import trust
from healthd.workspace.scope import Scope


def servers_for(scope: Scope, *, home: bool = True) -> list[Server]:
    """The workspace's own come first."""
    scopes = [scope, *([home_beside(scope)] if home and not scope.is_home else [])]
    named = [server for one in scopes for server in configured(one)]
    return distinct([*named, *(server for one in scopes for server in _remembered_by(one))])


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


def reachable(store: Store, key: str, scopes: Iterable[Scope]) -> Server | None:
    """The server of a queue: by an entry that leads there now and so has its secrets, or else as it was remembered."""
    named = (server for scope in scopes for server in configured(scope))
    return next((one for one in named if one.target.key == key and not one.obstacle), None) or _remembered(store, key)


def worth_checking(scope: Scope) -> list[Server]:
    """A server that no file names is of concern only while something is left in its queue."""
    named = configured(scope)
    others = [one for one in _remembered_by(scope) if one.in_home == scope.is_home]
    return distinct([*named, *(one for one in others if not tally(scope.store.home, one.target.key).is_clear)])


def advice_on_moving(server: Server, servers: Iterable[Server]) -> str:
    """Empty unless the entry for which its writes were made has come to lead elsewhere."""
    namesakes = (one for one in servers if one.source and one.name == server.name)
    if server.source or (successor := next(namesakes, None)) is None:
        return ""
    command = f"healthd memory queue retry --server {server.target.key} --to {successor.target.key}"
    return f"The entry has changed since they were made. If it leads to the same memory, run `{command}`."


def remember(state: ServerState, server: Server, workspace: Path) -> None:
    """Note how to reach the server without its entry, which may change while writes wait. Secrets are left out."""
    target, users = server.target, sorted({*state.fact("server", {}).get("users", ()), str(workspace)})
    env = {name: value for name, value in target.env.items() if not is_secret(name, value)}
    plain = {"command": masked_words(target.command), "url": mask(target.url), "env": env}
    place = {"cwd": target.cwd, "transport": target.transport, "profile": target.profile}
    is_whole = _launch_with_secrets(target) == {**plain, "headers": {}} and not server.missing
    facts = {"name": server.name, "users": users, "in_home": server.in_home, "is_whole": is_whole}
    state.note(server={**facts, "trust": [str(workspace), server.fingerprint], "target": {**plain, **place}})


def keep_secrets(state: ServerState, target: Target) -> None:
    """For a server that no entry leads back to. They stay only while writes wait."""
    facts = state.fact("server", {})
    if not facts.get("is_whole") and facts.get("target", {}).get("command") == masked_words(target.command):
        state.note(secrets={"trust": facts["trust"], "launch": _launch_with_secrets(target)})


def _remembered_by(scope: Scope) -> Iterator[Server]:
    for key in keys_in(scope.store.home):
        facts = ServerState(scope.store.home, key).fact("server", {})
        is_its = facts.get("in_home") if scope.is_home else str(scope.key) in facts.get("users", ())
        if is_its and (server := _remembered(scope.store, key)):
            yield server


def _remembered(store: Store, key: str) -> Server | None:
    """The server as it was when its writes were taken, whatever its entry says now."""
    state = ServerState(store.home, key)
    if not (facts := state.fact("server")):
        return None
    root, fingerprint = facts["trust"]
    # Two entries can lead to one store. The secrets that one left must not run under the other's trust.
    kept = state.fact("secrets")
    secrets = kept["launch"] if kept and kept["trust"][1] == fingerprint else {}
    launch = {**facts["target"], **secrets}
    target = Target(**{**launch, "command": tuple(launch["command"])}, declared=())
    # Worked out afresh, the key would depend on this process's environment.
    vars(target)["key"] = key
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


def _launch_with_secrets(target: Target) -> Json:
    """Of the secrets in an inherited environment, it has only those that are the server's own."""
    own = {*(target.declared or ()), *target.store_variables}
    env = {name: value for name, value in target.env.items() if name in own or not is_secret(name, value)}
    return {"command": list(target.command), "url": target.url, "env": env, "headers": dict(target.headers)}
