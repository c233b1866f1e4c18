"""By default the reference server keeps its graph beside its own code, and npx puts that in a cache."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fallbacks.formats import decode_text
from healthd.mcp_entries.entry import flag_values
from healthd.memory.servers import Server, configured, settings_or_defaults
from healthd.model import Finding, FindingWith, Severity
from healthd.model.codes.quiet_losses import GRAPH_IN_CACHE
from healthd.probes import globs
from healthd.probes.files import exists, has_content, is_folder, is_within, modified_ns, read_state, signature
from healthd.store import StoreError
from healthd.system import places
from healthd.workspace.scope import HOME_KEY, Memo, Scope

PACKAGE = "@modelcontextprotocol/server-memory"
VARIABLE = "MEMORY_FILE_PATH"
_CODE = f"node_modules/{PACKAGE}/dist"
_DEFAULT_NAMES = ("memory.jsonl", "memory.json")
_WORKSPACES = Memo[dict[str, Scope]](dict)
_FINDINGS = Memo[dict[str, Finding]](dict)


class User(NamedTuple):
    """An entry whose server keeps its graph in the cache."""

    scope: Scope
    server: Server
    install: Path
    """The folder that npx has for the package, as the entry spells it."""
    names: tuple[str, ...]

    def graph_in(self, install: Path) -> Path | None:
        paths = (Path(os.path.normpath(install / _CODE / name)) for name in self.names)
        # A cloned repository's entry must not name some other file of the user's.
        real = os.path.realpath(install / _CODE)
        return next((one for one in paths if is_within(os.path.realpath(one), real) and has_content(one)), None)


class CachedGraph(NamedTuple):
    path: Path
    install: Path
    users: list[User]


def cache_findings(scope: Scope, topic: str) -> Iterator[Finding]:
    """Every entry that spells the package alike shares one graph, so the home answers for them all.

    It knows the workspaces that have such an entry from the notes on `topic`.
    """
    own = users_in(scope)
    if scope.is_home:
        graphs = graphs_of([*own, *(user for one in _noted_workspaces(scope, topic) for user in users_in(one))])
    else:
        _note(scope, topic, bool(own))
        graphs = graphs_of(own)
    # Its remedy looks through every workspace, and is worked out again only for a new finding.
    known, told = _FINDINGS[scope], graphs if scope.is_home else []
    _FINDINGS[scope] = {_basis(graph): known.get(_basis(graph)) or _finding(graph) for graph in told}
    yield from _FINDINGS[scope].values()
    for user in own:
        if not any(user in graph.users for graph in graphs):
            message = (
                f"The memory server `{user.server.name}` will keep its graph in npx's cache, under {user.install}."
            )
            advice = f"Set {VARIABLE} in its entry to the full path of a file in a lasting folder."
            yield Finding(GRAPH_IN_CACHE, message, user.server.source, Severity.INFO, advice=advice)


def users_in(scope: Scope) -> list[User]:
    return [user for server in configured(scope) if (user := _as_user(scope, server))]


def graphs_of(users: list[User]) -> list[CachedGraph]:
    """An entry with no graph gets the newest that no other has: a change of its version leaves the old one behind."""
    claimed, graphs = {user.install for user in users}, dict[Path, CachedGraph]()
    for user in users:
        found = [(path, user.install)] if (path := user.graph_in(user.install)) else _left_behind(user, claimed)
        for path, install in found[:1]:
            graphs.setdefault(path, CachedGraph(path, install, [])).users.append(user)
    return list(graphs.values())


def workspace_at(home: Scope, root: str) -> Scope:
    known = _WORKSPACES[home].get(root)
    if known and not known.inventory.is_stale():
        return known
    return Scope(Path(root), home.store, settings_or_defaults(Path(root)))


def _basis(graph: CachedGraph) -> str:
    entries = [(one.server.source, one.server.entry, one.server.is_trusted) for one in graph.users]
    return repr((graph.path, signature(graph.path), entries))


def _finding(graph: CachedGraph) -> Finding:
    message = f"A memory server keeps its graph in npx's cache, at {graph.path}."
    advice = (
        f"By hand: close your agents, copy that file to a lasting place, and set {VARIABLE} to its full path in each"
        " entry that starts the server."
    )
    return FindingWith(GRAPH_IN_CACHE, message, graph.path, advice=advice, evidence=graph)


def _left_behind(user: User, claimed: set[Path]) -> list[tuple[Path, Path]]:
    files = globs.find(str(user.install.parent), ["*", *_CODE.split("/"), "*"], lambda *_: None)
    installs = {Path(file).parents[_CODE.count("/") + 1] for file in files} - claimed
    found = [(path, one) for one in installs if (path := user.graph_in(one))]
    return sorted(found, key=lambda pair: -modified_ns(pair[0]))


def _as_user(scope: Scope, server: Server) -> User | None:
    words = server.target.command
    packages = [*flag_values(words, "--package"), *flag_values(words, "-p")]
    packages = packages or [word for word in words if word.startswith(PACKAGE)][:1]
    is_npx = any(os.path.basename(word) in ("npx", "npm") for word in words)
    if not is_npx or not any(re.fullmatch(rf"{PACKAGE}(@.*)?", one) for one in packages) or server.missing:
        return None
    name = server.target.environment.get(VARIABLE, "")
    is_installed = not scope.is_home and exists(scope.root / "node_modules" / PACKAGE)
    if os.path.isabs(name) or is_installed or any(VARIABLE in word for word in words):
        return None
    digest = hashlib.sha512("\n".join(sorted(packages)).encode(errors="replace")).hexdigest()[:16]
    return User(scope, server, _npm_cache(server) / "_npx" / digest, (name,) if name else _DEFAULT_NAMES)


def _npm_cache(server: Server) -> Path:
    variables = server.target.environment if server.is_trusted else os.environ
    home = Path(places.user_home())
    named = [value for name, value in variables.items() if name.lower() == "npm_config_cache" and value]
    named += re.findall(
        r"(?m)^\s*cache\s*=\s*[\"']?([^\r\n\"'\0]*[^\s\"'\0])", decode_text(read_state(home / ".npmrc").data)
    )[-1:]
    return home / os.path.expanduser(os.path.expandvars(named[0])) if named else home / ".npm"


def _noted_workspaces(home: Scope, topic: str) -> list[Scope]:
    roots = {}
    with contextlib.suppress(StoreError):
        roots = home.store.notes.on(HOME_KEY, topic)
    _WORKSPACES[home] = {root: workspace_at(home, root) for root in roots if is_folder(root)}
    scopes = list(_WORKSPACES[home].values())
    # Once its entry is gone, a workspace's own check no longer runs.
    for scope in scopes:
        _note(scope, topic, bool(users_in(scope)))
    return scopes


def _note(scope: Scope, topic: str, has_users: bool) -> None:
    notes, place = scope.store.notes, (HOME_KEY, topic, str(scope.root))
    with contextlib.suppress(StoreError):
        if has_users != bool(notes.get(*place)):
            notes.put(*place, True) if has_users else notes.clear(*place)
            scope.store.status_files.poke(HOME_KEY)
