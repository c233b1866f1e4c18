"""Work out which server a proxy fronts, and for which workspace."""

import contextlib
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from healthd.errors import HealthdError
from healthd.mcp_entries.entry import McpEntry, expand_value, header_table, with_bridge
from healthd.memory import profiles
from healthd.memory.proxy.context import ProxyContext
from healthd.memory.proxy.relay import Proxy
from healthd.memory.servers import Server, configured, headers_in, home_beside, remember, settings_or_defaults
from healthd.memory.target import Target
from healthd.store import Store
from healthd.system.deadline import Attempt
from healthd.workspace.discovery import find_root
from healthd.workspace.scope import Scope

_STORE_SECONDS = 1.5


def prepare(
    start: Path, command: Sequence[str], url: str, headers: Sequence[str], transport: str, profile: str
) -> Proxy:
    """Reads nothing from the agent, so that a failure here can still leave the server to run directly."""
    if profiles.requests_of(profile):
        raise HealthdError(
            "no_such_profile", f"The profile {profile} is for plain HTTP, and the proxy speaks only MCP."
        )
    lines = [*headers_in(os.environ), *headers] if url else []
    entry = with_bridge(McpEntry(tuple(command), url=url, transport=transport, headers=header_table(lines)))
    expanded = {name: expand_value(value, os.environ) for name, value in entry.headers.items()}
    env = dict(os.environ) if command else {}
    target = Target(entry.command, env, os.getcwd(), entry.url, entry.transport, expanded, profile)
    with contextlib.ExitStack() as stack:
        store = _store_unless_locked()
        # Finding the workspace and the entry takes no history.
        history = store or Store(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="healthd-"))))
        root = find_root(start, history)
        settings = settings_or_defaults(root)
        named = _named_as(Scope(root, history, settings), target)
    if named:
        target = replace(target, declared=named.target.declared, profile=profile or named.target.profile)
    context = ProxyContext(store, root, target, settings.memory)
    context.has_entry = named is not None and named.target.key == target.key and not named.missing
    try:
        context.enter()
    except OSError:
        # A URL has no command to run instead. Its proxy runs with no queue, and says so in an outage.
        if command:
            raise
    server = replace(named, target=target, missing=()) if named else Server(_name_for(target), target)
    remember(context.state, server, root)
    return Proxy(context)


def _store_unless_locked() -> Store | None:
    """A healthd that hangs with the store locked must not keep the agent from starting."""
    with contextlib.suppress(TimeoutError):
        return Attempt(Store).result(_STORE_SECONDS)
    return None


def _named_as(scope: Scope, target: Target) -> Server | None:
    """The entry from which the agent started this proxy, if one fits."""
    for server in (one for where in (scope, home_beside(scope)) for one in configured(where)):
        theirs = server.target
        has_its_variables = all("${" in value or os.environ.get(name) == value for name, value in theirs.env.items())
        if (theirs.command, theirs.url) == (target.command, target.url) and has_its_variables and not theirs.requests:
            return server
    return None


def _name_for(target: Target) -> str:
    if target.launch_profile:
        return target.launch_profile.name
    return re.sub(r"^\w+://([^/@]*@)?|[/?].*", "", target.url) or os.path.basename(target.command[0])
