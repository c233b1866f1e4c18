"""Route agents' memory entries through the proxy, in the user's own files alone."""

import os
import shlex
import shutil
import sys
from collections.abc import Container, Iterator
from pathlib import Path

from fallbacks.durable import write_atomic
from healthd import assets
from healthd.app.session import Session
from healthd.documents import at, table_at
from healthd.errors import HealthdError, describe
from healthd.integrate.spelling import as_first_spelt, replaced_text
from healthd.mcp_client.messages import Json
from healthd.mcp_client.transport import is_loopback
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.entry import url_entry, url_to_command, with_command, with_variables, without_variable
from healthd.memory import health
from healthd.memory.servers import HEADER_VARIABLE, MemoryEntry, Server, configured, home_beside, read_memory_entry
from healthd.model import Change, FileState, Kind, Proposal
from healthd.model.report import Action
from healthd.probes.files import read_state
from healthd.recovery.actions import action_of
from healthd.recovery.writing import new_change_set, write
from healthd.redact import mask
from healthd.settings import Settings
from healthd.system.folders import private_folder
from healthd.workspace.scope import Scope

_NAME = "memory-protect"
_REPLACED = "memory-protect text 1"
_COPIED = "memory-protect copy 1"
_SWITCHES = ("disabled", "enabled")
_OF_A_COMMAND = ("type", "command", "args", "env", "env_vars")
_DIRECT = "memory_direct.py"
_IF_IT_WORKS = '"$0" --version >/dev/null 2>&1 </dev/null && exec "$0" "$@"'
# Without a working healthd, the three words that call the proxy are skipped: a command runs directly, and a URL
# is reached by a script that stays when healthd goes.
_FAIL_OPEN = f'{_IF_IT_WORKS}; shift 3; exec "$@"'
_FAIL_OPEN_TO_A_URL = f'{_IF_IT_WORKS}; shift 3; exec python3 -I {{script}} "$@"'


def protect(session: Session, name: str = "", *, remove: bool = False) -> list[Action]:
    scope = session.workspace.scope
    home = home_beside(scope)
    scopes = [scope, *([home] if len(session.guards) > 1 else [])]
    found = [server for one in scopes for server in configured(one)]
    if remove:
        listed = {(server.config, server.name) for server in found}
        found += [server for one in scopes for server in _proxied(one) if (server.config, server.name) not in listed]
    servers = [server for server in found if server.config and name in ("", server.name)]
    if not servers and not remove:
        message = f"No agent's MCP config names a memory server {name}".rstrip() + "."
        if any(name in ("", server.name) for server in found):
            message += " One that only healthd's settings name has no entry to route through the proxy."
        raise HealthdError("no_memory_server", message)
    change_set = new_change_set()
    actions = [action for server in servers for action in reroute(scope, home, server, remove, change_set)]
    session.tell_daemon()
    return actions


def unprotect_all(home: Scope, change_set: str, *, agents: Container[str]) -> list[Action]:
    """In every project too, also one that is forgotten or gone, and whatever the settings exclude by now."""
    store = home.store
    keys = (key for place in store.notes.on(home.key, _NAME) for key in place.split("\0")[1:-1])
    roots = dict.fromkeys([*store.registry.registered(), *(Path(key) for key in keys if os.path.isabs(key))])
    actions: list[Action] = []
    for root in (*reversed(roots), None):
        scope = Scope(root or home.root, store, Settings.defaults(), is_home=root is None)
        for server in reversed(list(_proxied(scope))):
            if server.config and server.config.agent in agents:
                actions += reroute(scope, home, server, True, change_set)
    return actions


def _proxied(scope: Scope) -> Iterator[Server]:
    """In the user's own files. Unlike `configured`, it includes those that have been switched off."""
    declared = [one.private or one for one in scope.inventory.declared(McpConfig)]
    for config in dict.fromkeys(one for one in declared if not one.in_project):
        for name, table in config.entries().items():
            if (entry := _switched_on(table)) and entry.is_proxied:
                yield Server(name, entry.target(scope.root, os.environ)[0], config.path, entry, config)


def _switched_on(table: Json | None) -> MemoryEntry | None:
    return read_memory_entry({key: value for key, value in table_at(table).items() if key not in _SWITCHES})


def why_not(scope: Scope, server: Server) -> str:
    """Why the entry cannot go through the proxy, as far as that shows without asking the server."""
    assert server.config
    try:
        _own_config(server.config, is_trusted=server.is_trusted)
        _check_protectable(scope, server, server.config.agent, asks_server=False)
    except HealthdError as error:
        return str(error)
    return ""


def may_want_sign_in(scope: Scope, server: Server) -> bool:
    """Only its answer shows that a remote server, whose entry has no token, does not."""
    target, seconds = server.target, scope.settings.memory.timeout
    if target.command or target.headers or is_loopback(target.url):
        return False
    if server.obstacle:
        return True
    found = health.examine(server.state_in(scope), target, seconds, seconds, 0)
    return bool(found.problem) and found.cause != "empty" and not found.refused_with


def reroute(scope: Scope, home: Scope, server: Server, remove: bool, change_set: str) -> Iterator[Action]:
    config, entry, notes = server.config, server.entry, home.store.notes
    assert config and entry
    if entry.is_proxied != remove:
        return
    summary = f"Route {config.agent}'s `{server.name}` {'past' if remove else 'through'} healthd's proxy."
    try:
        own = _own_config(config, is_trusted=server.is_trusted)
        present = table_at(config.entries(), server.name)
        # A plan may have waited long for its answer.
        if (now := _switched_on(present)) != entry:
            if now and now.is_proxied != remove:
                return
            raise HealthdError("changed", "The entry has changed meanwhile, so it stays as it is. Run this again.")
        place = "\0".join([str(own.path), *own.table, server.name])
        wanted: Json | None
        if remove:
            original = notes.get(home.key, _NAME, place)
            wanted = _unwrapped(entry, present, original)
            if _only_overrides(scope, server, wanted, original, notes.get(home.key, _COPIED, place)):
                wanted = None
        else:
            _check_protectable(scope, server, config.agent)
            wanted = _wrapped(present, entry, scope.store.home)
            notes.put(home.key, _NAME, place, present)
            notes.put(home.key, _COPIED, place, config.in_project)
        before = read_state(own.path)
        data = own.with_entry(before.data if before.kind is Kind.FILE else b"{}\n", server.name, wanted)
        if not remove:
            notes.put(home.key, _REPLACED, place, replaced_text(before.data or b"{}\n", data))
        elif replaced := notes.get(home.key, _REPLACED, place):
            data = as_first_spelt(before.data, data, own.format, replaced)
        change = Change.write(own.path, before, data, FileState(Kind.FILE, mode=0o600))
        yield action_of(write(home, Proposal(_NAME, summary, change=change), change_set=change_set))
    except (HealthdError, OSError, ValueError) as error:
        reason = f"{server.source} cannot be edited: {error}." if isinstance(error, ValueError) else describe(error)
        yield Action(remedy=_NAME, outcome="failed", path=str(server.source), summary=summary, reason=mask(reason))


def _own_config(config: McpConfig, *, is_trusted: bool) -> McpConfig:
    if not config.in_project:
        return config
    if config.private is None:
        message = f"Teammates share {config.path}, and {config.agent} has no private scope that overrides it."
        raise HealthdError("shared_file", f"{message} Move the entry to your user-level config, and try again.")
    if not is_trusted:
        raise HealthdError(
            "untrusted", "Copying the entry to your own config would let it run. Run `healthd trust` first."
        )
    return config.private


def _check_protectable(scope: Scope, server: Server, agent: str, *, asks_server: bool = True) -> None:
    """Raises HealthdError if the proxy would break the entry. A command, even a bridge, signs in by itself."""
    target, seconds = server.target, scope.settings.memory.timeout
    if server.config and not isinstance(at(server.config.entries(), server.name, "env") or {}, dict):
        raise HealthdError("broken_config", "The entry's `env` is not a table, so it stays as it is.")
    if target.command:
        return
    consequence = f"Through the proxy, {agent} would lose `{server.name}`, so the entry stays as it is."
    if server.entry and server.entry.sign_in:
        reason = f"The entry signs in with `{server.entry.sign_in}`, which the proxy cannot do."
        raise HealthdError("needs_sign_in", f"{reason} {consequence}")
    if not target.url.startswith(("http://", "https://", "${")):
        raise HealthdError("unsupported_url", f"The proxy speaks only to http:// and https:// URLs. {consequence}")
    if server.obstacle or not asks_server:
        return
    found = health.examine(server.state_in(scope), target, seconds, seconds, 0)
    if status := found.refused_with:
        asks = "does not accept the entry's headers" if target.headers else "asks the agent to sign in"
        reason = f"The server {asks} ({status}), and the proxy cannot sign in."
        raise HealthdError("needs_sign_in", f"{reason} {consequence}")


def _wrapped(present: Json, entry: MemoryEntry, state: Path) -> Json:
    program = shutil.which("healthd", path=os.path.dirname(sys.executable)) or os.path.abspath(sys.argv[0])
    env = {name: os.environ[name] for name in ["HEALTHD_HOME"] if os.environ.get(name)}
    if entry.command:
        words = ["sh", "-c", _FAIL_OPEN, program, "memory", "proxy", "--", *entry.command]
        return with_variables(with_command(_without_null_env(present), words), env)
    env.update((f"{HEADER_VARIABLE}_{at}", ": ".join(pair)) for at, pair in enumerate(entry.headers.items(), 1))
    arguments = ["memory", "proxy", "--url", entry.url, *(["--transport", entry.transport] * bool(entry.transport))]
    line = _FAIL_OPEN_TO_A_URL.format(script=shlex.quote(str(_direct_script(state))))
    return _as_a_command(present, ["sh", "-c", line, program, *arguments], env)


def _as_a_command(table: Json, words: list[str], env: dict[str, str]) -> Json:
    """Only a URL's entry may have `oauth`, which is switched off if it has come this far."""
    return url_to_command({key: value for key, value in table.items() if key != "oauth"}, words, env)


def _without_null_env(table: Json) -> Json:
    return {key: value for key, value in table.items() if key != "env" or isinstance(value, dict)}


def _direct_script(state: Path) -> Path:
    script = private_folder(state) / _DIRECT
    write_atomic(script, (assets.DATA / _DIRECT).read_bytes())
    return script


def _unwrapped(entry: MemoryEntry, present: Json, original: Json | None) -> Json:
    """What has been changed in the entry since stays. The rest is spelt as in `original`."""
    was = _switched_on(original)
    if entry.command:
        direct = without_variable(with_command(_without_null_env(present), entry.command), "HEALTHD_HOME")
        if original and was and was.command == entry.command:
            direct.pop("args", None)
            direct |= {key: original[key] for key in ("command", "args") if key in original}
        return direct
    others = {key: value for key, value in present.items() if key not in _OF_A_COMMAND}
    if original and was and (was.url, was.headers) == (entry.url, entry.headers):
        carried_over = _as_a_command(original, ["sh"], {}).keys() - _OF_A_COMMAND
        return {key: value for key, value in original.items() if key in others or key not in carried_over} | others
    return url_entry(entry) | others


def _only_overrides(scope: Scope, server: Server, direct: Json, original: Json | None, is_copy: bool | None) -> bool:
    """Whether healthd copied the entry from a shared one, which can now count again. Earlier releases kept no note."""
    if is_copy is False or (entry := read_memory_entry(direct)) is None:
        return False
    shared = [one for one in scope.inventory.declared(McpConfig) if one.private == server.config]
    sources = [*(one.entries().get(server.name) for one in shared), *([original] if is_copy else [])]
    return entry in map(read_memory_entry, sources)
