"""A scope's memory servers, named by its files or remembered from earlier writes, and what healthd may do with each."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from healthd.agents import project_variables
from healthd.errors import HealthdError
from healthd.mcp_client.messages import Json
from healthd.mcp_client.secrets import is_secret, masked_words
from healthd.mcp_client.transport import is_loopback
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.entry import McpEntry, flag_values, header_table, read_entry, with_bridge
from healthd.memory import profiles
from healthd.memory.backlog import tally
from healthd.memory.state import ServerState, keys_in
from healthd.memory.target import Target
from healthd.redact import mask, mask_command, mask_url
from healthd.settings import FILE_NAME, Settings, load_settings
from healthd.settings.tables import TEXT, HttpRequest, MemoryServer
from healthd.store import Store
from healthd.system import places
from healthd.variables import MCP, expand
from healthd.workspace import trust
from healthd.workspace.scope import Scope

HEADER_VARIABLE = "HEALTHD_MEMORY_HEADER"
"""Variables whose names begin so give the proxy a header each, which keeps tokens off its command line."""
NOT_TRUSTED = "this workspace is not trusted with it yet; run `healthd trust`"
_MEMORY_NAME = re.compile(r"(?i)memor(y|ies)|mem0")
_MEMORY_PROGRAM = re.compile(r"(?i)(mcp|server).*memory|memory.*(mcp|server)|mem0")


@dataclass(frozen=True)
class MemoryEntry(McpEntry):
    """If the entry calls the proxy, this describes the server behind it."""

    is_proxied: bool = False
    requests: Mapping[str, HttpRequest] = field(default_factory=dict)
    """Those of a plain HTTP server: its own, and its profile's."""
    named_at: tuple[str, ...] = ()

    @property
    def what_it_does(self) -> list[object]:
        return [*super().what_it_does, *([_as_written(self.requests)] if self.requests else [])]

    def is_memory(self, name: str) -> bool:
        words = [os.path.basename(word) for word in self.command if " " not in os.path.basename(word)]
        return bool(
            self.is_proxied
            or _MEMORY_NAME.search(name)
            or any(map(_MEMORY_PROGRAM.search, words))
            or profiles.launched_as(self.url or " ".join(self.command))
        )

    def target(self, root: Path, variables: Mapping[str, str]) -> tuple[Target, list[str]]:
        """With the names of the variables that it needs and `variables` lacks."""
        launch, missing = self.expanded(root, {**variables, **project_variables(root)})
        if not self.requests:
            return Target(**vars(launch), declared=tuple(launch.env)), missing
        templates = [one for request in self.requests.values() for one in request.templates]
        parts, lacking = "\n".join(templates).replace(TEXT, "\n"), set(missing)
        expand(parts, variables, MCP, lacking)
        env = {found["name"]: variables[found["name"]] for found in MCP.finditer(parts) if found["name"] in variables}
        plain = replace(launch, env=env)
        return Target(**vars(plain), declared=(), requests=self.requests, named_at=self.named_at), sorted(lacking)


@dataclass(frozen=True)
class Server:
    name: str
    target: Target
    source: Path | None = None
    """The file that names it. None for one that is known only from a proxy."""
    entry: MemoryEntry | None = None
    config: McpConfig | None = None
    fingerprint: str = ""
    """What has to be trusted, where a workspace's own file names it."""
    is_trusted: bool = True
    missing: tuple[str, ...] = ()
    """Variables that its entry needs, and that healthd's environment lacks."""
    in_home: bool = False
    open_target: Target | None = None
    """What may be probed before trust: a loopback URL, with nothing of the environment in the request."""

    @property
    def obstacle(self) -> str:
        """Why healthd may not talk to it, if it may not."""
        is_open = self.open_target is not None and self.open_target.key == self.target.key
        if not self.is_trusted and not is_open:
            return NOT_TRUSTED if self.source else "it is not trusted, and no entry names it any more"
        if self.missing:
            return f"it needs {', '.join(self.missing)}, which healthd's environment lacks"
        return ""

    @property
    def lacks_add(self) -> bool:
        """It speaks plain HTTP, and nothing says how it stores a text."""
        return bool(self.target.requests) and "add" not in self.target.requests

    @property
    def address(self) -> str:
        """Its URL or command, masked."""
        launch = self.entry or self.target
        return mask_url(launch.url) or mask_command(launch.command)

    def state_in(self, scope: Scope) -> ServerState:
        return ServerState(scope.store.home, self.target.key, scope.settings.memory)


def read_memory_entry(table: Any) -> MemoryEntry | None:
    entry = read_entry(table)
    return with_bridge(_behind_proxy(entry) or MemoryEntry(**vars(entry))) if entry else None


def headers_in(env: Mapping[str, str]) -> list[str]:
    return [env[name] for name in sorted(env) if name.startswith(HEADER_VARIABLE)]


def configured(scope: Scope) -> list[Server]:
    """One for each entry. Two agents can name the same server."""
    configs = sorted(scope.inventory.declared(McpConfig), key=lambda config: not config.in_project)
    found = [*_from_settings(scope), *(one for config in configs for one in _from_config(scope, config))]
    return list({(one.source, one.config and one.config.table, one.name): one for one in found}.values())


def home_beside(scope: Scope) -> Scope:
    """The scope of the user's home, whose servers serve every workspace."""
    home = Path(places.user_home())
    return scope if scope.is_home else Scope(home, scope.store, settings_or_defaults(), is_home=True)


def settings_or_defaults(root: Path | None = None) -> Settings:
    try:
        return load_settings(root)
    except HealthdError:
        return Settings()


def servers_for(scope: Scope, *, home: bool = True) -> list[Server]:
    """The workspace's own come first."""
    scopes = [scope, *([home_beside(scope)] if home and not scope.is_home else [])]
    named = [server for one in scopes for server in configured(one)]
    others = (server for one in scopes for server in _remembered_by(one))
    return _distinct([*named, *(server for server in others if not _is_outdated(scope, server, named))])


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


def choose_to_write(servers: list[Server], name: str = "") -> Server:
    """By default, the first that is not there only to be checked or searched, of those in the first one's file."""
    first = choose(servers, name)
    return first if name else next((one for one in servers if one.source == first.source and not one.lacks_add), first)


def reachable(store: Store, key: str, scopes: Iterable[Scope], unguarded: Iterable[Scope] = ()) -> Server | None:
    """The server of a queue: by an entry that leads there now and so has its secrets, or else as it was remembered."""
    # Of a workspace that is not guarded only the settings are read, which takes no survey.
    named = chain.from_iterable(chain(map(configured, scopes), map(_from_settings, unguarded)))
    usable = (one for one in named if one.target.key == key and (one.target.requests or not one.obstacle))
    return next(usable, None) or _remembered(store, key)


def worth_checking(scope: Scope) -> list[Server]:
    """A server that no file names is of concern only while something is left in its queue."""
    named = configured(scope)
    others = [one for one in _remembered_by(scope) if one.in_home == scope.is_home]
    return _distinct([*named, *(one for one in others if not tally(scope.store.home, one.target.key).is_clear)])


def pin(state: ServerState, server: Server, workspace: Path) -> None:
    """Note the form in which a workspace's plain HTTP server was used or trusted. Any other form then needs trust."""
    if server.target.requests and server.fingerprint:
        state.note(pinned=server.fingerprint)
        if state.fact("server"):
            remember(state, server, workspace)


def remember(state: ServerState, server: Server, workspace: Path) -> None:
    """Note how to reach the server without its entry, which may change while writes wait. Secrets are left out."""
    target, users = server.target, sorted({*state.fact("server", {}).get("users", ()), str(workspace)})
    env = {name: value for name, value in target.env.items() if not is_secret(name, value)}
    plain = {"command": masked_words(target.command), "url": mask(target.url), "env": env}
    place = {"cwd": target.cwd, "transport": target.transport, "profile": target.profile}
    is_whole = _launch_with_secrets(target) == {**plain, "headers": {}} and not server.missing
    facts = {"name": server.name, "users": users, "in_home": server.in_home, "is_whole": is_whole}
    if target.requests:
        written = json.dumps(requests := _as_written(target.requests))
        if mask(written) != written:
            requests, facts["is_whole"] = {name: {} for name in requests}, False
        # Any variable may be a secret, and they are of no use without the rest.
        plain["env"] = env if facts["is_whole"] else {}
        facts.update(requests=requests, lacks_variables=bool(server.missing))
    state.note(server={**facts, "trust": [str(workspace), server.fingerprint], "target": {**plain, **place}})


def keep_secrets(state: ServerState, target: Target) -> None:
    """For a server that no entry leads back to. They stay only while writes wait."""
    facts = state.fact("server", {})
    if not facts.get("is_whole") and facts.get("target", {}).get("command") == masked_words(target.command):
        state.note(secrets={"trust": facts["trust"], "launch": _launch_with_secrets(target)})


def _behind_proxy(entry: McpEntry) -> MemoryEntry | None:
    words = entry.command
    at = next((n for n in range(1, len(words)) if words[n : n + 2] == ("memory", "proxy")), 0)
    if not any("healthd" in os.path.basename(word) for word in words[:at]):
        return None
    rest = words[at + 2 :]
    own, inner = (rest[: rest.index("--")], rest[rest.index("--") + 1 :]) if "--" in rest else (rest, ())
    env = {name: value for name, value in entry.env.items() if not name.startswith("HEALTHD_")}
    profile, url, transport = (next(flag_values(own, flag), "") for flag in ("--profile", "--url", "--transport"))
    headers = header_table([*headers_in(entry.env), *flag_values(own, "--header")])
    if not inner and not url:
        return None
    return MemoryEntry(inner, env, entry.cwd, url, transport, headers, profile, is_proxied=True)


def _from_config(scope: Scope, config: McpConfig) -> Iterator[Server]:
    settings = scope.settings.memory
    table = config.entries()
    overrides = config.private.entries() if config.private and table else {}
    for name, shared in table.items():
        entry = read_memory_entry(overrides.get(name, shared))
        if entry is None or name in settings.exclude or not (name in settings.include or entry.is_memory(name)):
            continue
        source = config.private if config.private and name in overrides else config
        yield _server(scope, name, entry, source.path, source.in_project, source)


def _from_settings(scope: Scope) -> Iterator[Server]:
    servers = scope.settings.memory.servers
    users = settings_or_defaults().memory.servers if servers and not scope.is_home else {}
    source = Path(places.user_settings_file()) if scope.is_home else scope.root / FILE_NAME
    for name, table in servers.items():
        if (own := users.get(name)) != table and (entry := _entry_of(table, (str(source), name))):
            server = _server(scope, name, entry, source, not scope.is_home, None)
            # What the workspace does not override is the user's, and may hold secrets.
            yield replace(server, open_target=None) if own and (own.headers or own.requests) else server


def _entry_of(table: MemoryServer, named_at: tuple[str, ...]) -> MemoryEntry | None:
    entry = read_memory_entry(table.model_dump())
    requests = {**profiles.requests_of(table.profile), **table.requests}
    return replace(entry, requests=requests, named_at=named_at) if entry and requests and not entry.command else entry


def _server(
    scope: Scope, name: str, entry: MemoryEntry, source: Path, in_project: bool, config: McpConfig | None
) -> Server:
    target, missing = entry.target(scope.root, os.environ)
    server = Server(name, target, source, entry, config, missing=tuple(missing), in_home=scope.is_home)
    if not in_project:
        return server
    fingerprint = trust.fingerprint(entry.what_it_does)
    if trust.is_trusted(scope.store, scope.root, fingerprint):
        return replace(server, fingerprint=fingerprint)
    open_target = _open_target(scope.root, entry)
    if entry.requests:
        target = replace(target, is_wary=True)
        open_target = open_target if _is_tame(server.state_in(scope), target, fingerprint) else None
    return replace(server, target=target, fingerprint=fingerprint, is_trusted=False, open_target=open_target)


def _is_tame(state: ServerState, target: Target, fingerprint: str) -> bool:
    """Whether a plain HTTP server on loopback may be used before trust: unchanged, and with no PUT or PATCH."""
    is_modest = all(request.only_reads or request.verb == "POST" for request in target.requests.values())
    return is_modest and state.fact("pinned", fingerprint) == fingerprint


def _open_target(root: Path, entry: MemoryEntry) -> Target | None:
    bare, _ = entry.target(root, {})
    if "${" in bare.url or not is_loopback(bare.url):
        return None
    headers = {name: value for name, value in bare.headers.items() if "${" not in value}
    if entry.requests:
        has_variables = any(MCP.search(one) for request in entry.requests.values() for one in request.templates)
        return None if has_variables else replace(bare, headers=headers, is_wary=True)
    return Target(url=bare.url, transport=bare.transport, headers=headers, profile=bare.profile)


def _distinct(servers: list[Server]) -> list[Server]:
    """One for each store, in order, by an entry that can be used if there is one."""
    chosen: dict[str, Server] = {}
    for server in servers:
        known = chosen.get(server.target.key)
        # A plain HTTP server is not written to by the requests that its entry used to have.
        if known is None or (known.obstacle and not server.obstacle and not known.target.requests):
            chosen[server.target.key] = server
    return list(chosen.values())


def _is_outdated(scope: Scope, server: Server, named: list[Server]) -> bool:
    """Whether it is an earlier try at a plain HTTP server's entry, which has left nothing behind."""
    is_replaced = any(one.name == server.name and one.target.requests for one in named)
    state = server.state_in(scope)
    return is_replaced and not state.record_file.exists() and tally(scope.store.home, state.key).is_clear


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
    is_trusted = not fingerprint or trust.is_trusted(store, Path(root), fingerprint)
    requests = {name: HttpRequest.model_validate(one) for name, one in facts.get("requests", {}).items()}
    launch.update(command=tuple(launch["command"]), requests=requests, is_wary=bool(requests) and not is_trusted)
    target = Target(**launch, declared=())
    # Worked out afresh, the key would depend on this process's environment.
    vars(target)["key"] = key
    is_open = is_loopback(target.url) and facts["is_whole"]
    if requests:
        is_open = is_open and state.fact("pinned") == fingerprint and _is_tame(state, target, fingerprint)
    return Server(
        facts["name"],
        target,
        fingerprint=fingerprint,
        is_trusted=is_trusted,
        missing=() if secrets or facts["is_whole"] else ("the credentials that its entry had",),
        in_home=facts["in_home"],
        open_target=target if is_open else None,
    )


def _as_written(requests: Mapping[str, HttpRequest]) -> Json:
    return {name: request.as_written for name, request in requests.items()}


def _launch_with_secrets(target: Target) -> Json:
    """Of the secrets in an inherited environment, it has only those that are the server's own."""
    own = {*(target.declared or ()), *target.store_variables}
    env = {name: value for name, value in target.env.items() if name in own or not is_secret(name, value)}
    return {"command": list(target.command), "url": target.url, "env": env, "headers": dict(target.headers)}
