"""Copy a graph out of npx's cache, and point every entry that shares it at the copy."""

import json
import os
from pathlib import Path

from healthd.documents import parsed, table_at
from healthd.errors import HealthdError
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.entry import with_variables
from healthd.memory.backlog import tally
from healthd.memory.models.graph import lines_of
from healthd.memory.npx_cache import PACKAGE, VARIABLE, CachedGraph, User, users_in, workspace_at
from healthd.model import Change, FileState, Kind
from healthd.probes.files import is_folder, is_within, read_state
from healthd.system import places
from healthd.system.platform import PLATFORM
from healthd.workspace.scope import Scope

_PRIVATE = FileState(Kind.FILE, mode=0o600)


def lasting_place(graph: CachedGraph) -> Path:
    """The same for each entry that shares the graph, even one that comes to light later."""
    base = os.environ.get("XDG_DATA_HOME", "")
    folder = Path(base) if os.path.isabs(base) else Path(places.user_home(), ".local/share")
    return folder / "mcp-memory" / f"{graph.path.stem}-{graph.install.name[:8]}.jsonl"


def changes_for(home: Scope, graph: CachedGraph) -> list[Change]:
    """The copy comes first, so that no entry ever leads to an empty graph. Raises HealthdError."""
    code = read_state(graph.install / "node_modules" / PACKAGE / "dist/index.js").data
    if b"memory.json" in code and VARIABLE.encode() not in code:
        raise HealthdError("unsupported", f"This release of the server does not read {VARIABLE}. Name a newer one.")
    place, cached = lasting_place(graph), read_state(graph.path)
    if cached.kind is not Kind.FILE:
        raise HealthdError("no_copy", f"{graph.path} cannot be read: {cached.problem or 'it is gone'}.")
    there = read_state(place)
    data = _joined(there.data, cached.data) if there.data.strip() else cached.data
    changes = [Change.write(place, there, data, _PRIVATE)] if data != there.data else []
    edits: dict[Path, Change] = {}
    for user in _all_users(home, graph):
        config, name = _own_config(user), user.server.name
        assert user.server.config
        entry = with_variables(user.server.config.entries()[name], {VARIABLE: str(place)})
        state = read_state(config.path)
        so_far = edits[config.path].after.data if config.path in edits else state.data or b"{}\n"
        edits[config.path] = Change.write(config.path, state, config.with_entry(so_far, name, entry), _PRIVATE)
    return [*changes, *edits.values()]


def require_quiet(home: Scope, graph: CachedGraph) -> None:
    """Whatever is written to the old file from now on would be missing from the new one. Raises HealthdError."""
    for pid, words in PLATFORM.command_lines():
        if any(is_within(word, graph.install) for word in words):
            raise HealthdError("in_use", f"The server is running, as process {pid}. Close your agents, and try again.")
    if any(tally(home.store.home, user.server.target.key).queued for user in graph.users):
        raise HealthdError("in_use", "Writes are queued for the server. Run `healthd memory sync`, and try again.")


def _all_users(home: Scope, graph: CachedGraph) -> list[User]:
    """With those of each workspace that healthd or an agent knows, though it was never diagnosed."""
    roots = {str(root) for root in home.store.registry.registered()}
    for config in home.inventory.declared(McpConfig):
        resource = home.inventory.resources.get(str(config.path))
        for section in resource.traits.key_sections if resource else ():
            if "*" in section:
                roots.update(
                    table_at(parsed(read_state(config.path).data, config.format), *section[: section.index("*")])
                )
    others = [user for root in sorted(roots) if _may_name_it(home, root) for user in users_in(workspace_at(home, root))]
    alike = [
        user for user in others if any((user.install, user.names) == (one.install, one.names) for one in graph.users)
    ]
    return list({(one.server.config, one.server.name): one for one in (*graph.users, *alike)}.values())


def _may_name_it(home: Scope, root: str) -> bool:
    return os.path.isabs(root) and root != str(home.root) and is_folder(root)


def _own_config(user: User) -> McpConfig:
    """A path of this user's is of no use to teammates, so an entry that git tracks is overridden and not edited."""
    server, config = user.server, user.server.config
    entry = f"`{server.name}` in {server.source}"
    if config is None:
        raise HealthdError("unsupported", f"healthd does not edit its own settings, which name {entry}.")
    if not config.in_project:
        return config
    if not user.scope.holds(os.path.realpath(config.path)):
        raise HealthdError("outside_workspace", f"{config.path} leads outside its workspace.")
    if user.scope.index_entry(config.path) is None:
        return config
    if config.private is None:
        raise HealthdError("shared_file", f"Teammates share {entry}, and its agent has no private override.")
    if not server.is_trusted:
        why = f"Copying {entry} to your own config would let it run. Run `healthd trust` there first."
        raise HealthdError("untrusted", why)
    return config.private


def _joined(one: bytes, other: bytes) -> bytes:
    """All that either graph has. A line that the server cannot read stays as it is."""
    lines: dict[object, bytes] = {}
    for line, record in (*lines_of(one), *lines_of(other)):
        is_entity = record is not None and record.get("type") == "entity"
        key = record["name"] if record and is_entity else line
        if record and is_entity and key in lines:
            known = json.loads(lines[key])
            if new := [text for text in record["observations"] if text not in known["observations"]]:
                lines[key] = json.dumps({**known, "observations": [*known["observations"], *new]}).encode()
        else:
            lines[key] = line
    return b"\n".join(lines.values())
