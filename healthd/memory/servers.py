"""The memory servers of a scope, and what healthd may do with each."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from healthd.errors import HealthdError
from healthd.mcp_client.launch import is_loopback
from healthd.mcp_entries.config import McpConfig
from healthd.memory.entries import MemoryEntry, read_memory_entry
from healthd.memory.state import ServerState
from healthd.memory.target import Target
from healthd.redact import mask_command, mask_url
from healthd.settings import FILE_NAME, Settings, load_settings
from healthd.system import places
from healthd.workspace import trust
from healthd.workspace.scope import Scope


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
            return "this workspace is not trusted with it yet; run `healthd trust`"
        if self.missing:
            return f"it needs {', '.join(self.missing)}, which healthd's environment lacks"
        return ""

    @property
    def address(self) -> str:
        """Its URL or command, masked."""
        launch = self.entry or self.target
        return mask_url(launch.url) or mask_command(launch.command)

    def state_in(self, scope: Scope) -> ServerState:
        return ServerState(scope.store.home, self.target.key, scope.settings.memory)


def configured(scope: Scope) -> list[Server]:
    """One for each entry. Two agents can name the same server."""
    configs = sorted(scope.inventory.declared(McpConfig), key=lambda config: not config.in_project)
    found = [*_from_settings(scope), *(one for config in configs for one in _from_config(scope, config))]
    return list({(one.source, one.config and one.config.table, one.name): one for one in found}.values())


def distinct(servers: list[Server]) -> list[Server]:
    """One for each store, in order, by an entry that can be used if there is one."""
    chosen: dict[str, Server] = {}
    for server in servers:
        known = chosen.get(server.target.key)
        if known is None or (known.obstacle and not server.obstacle):
            chosen[server.target.key] = server
    return list(chosen.values())


def home_beside(scope: Scope) -> Scope:
    """The scope of the user's home, whose servers serve every workspace."""
    home = Path(places.user_home())
    return scope if scope.is_home else Scope(home, scope.store, settings_or_defaults(), is_home=True)


def settings_or_defaults(root: Path | None = None) -> Settings:
    try:
        return load_settings(root)
    except HealthdError:
        return Settings()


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
        if users.get(name) != table and (entry := read_memory_entry(table.model_dump())):
            yield _server(scope, name, entry, source, not scope.is_home, None)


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
    return replace(server, fingerprint=fingerprint, is_trusted=False, open_target=_open_target(scope.root, entry))


def _open_target(root: Path, entry: MemoryEntry) -> Target | None:
    bare, _ = entry.target(root, {})
    if "${" in bare.url or not is_loopback(bare.url):
        return None
    headers = {name: value for name, value in bare.headers.items() if "${" not in value}
    return Target(url=bare.url, transport=bare.transport, headers=headers, profile=bare.profile)
