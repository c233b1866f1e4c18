"""Texts queued under settings that never worked follow their entry, once it describes a plain HTTP server."""

import contextlib

from healthd.memory import health
from healthd.memory.servers import Server, configured, home_beside, remember
from healthd.memory.state import ServerState, keys_in
from healthd.redact import mask
from healthd.workspace.scope import Scope


def hand_over(scope: Scope, *, home: bool = False) -> None:
    """Call it before a new write is queued, which keeps the order. What cannot move now moves the next time."""
    for where in [scope, *([home_beside(scope)] if home and not scope.is_home else [])]:
        named = configured(where) if where.settings.memory.servers else []
        heirs = [one for one in named if "add" in one.target.requests and not one.missing]
        for server, key in ((server, key) for server in heirs for key in keys_in(scope.store.home)):
            old = ServerState(scope.store.home, key)
            if key != server.target.key and _was_meant_for(old, server) and _never_worked(old):
                with contextlib.suppress(OSError):
                    _move(where, old, server)


def _was_meant_for(old: ServerState, server: Server) -> bool:
    facts = old.fact("server")
    if not facts or (facts["name"], facts["in_home"]) != (server.name, server.in_home):
        return False
    return bool(facts["target"]["url"].rstrip("/") == mask(server.target.url).rstrip("/"))


def _never_worked(old: ServerState) -> bool:
    """Other credentials may lead to another memory, so only those that were absent or refused count."""
    if old.fact("tools") is not None or old.record_file.exists():
        return False
    facts = old.fact("server")
    return not facts.get("requests") or facts["lacks_variables"] or health.refuses_credentials(old)


def _move(scope: Scope, old: ServerState, server: Server) -> None:
    with old.delivering(wait=1):
        own = [one for one in old.queue.waiting() if server.in_home or one.body.get("workspace") == str(scope.key)]
        if texts := {one.id: one.body for one in own if "text" in one.body}:
            new = server.state_in(scope)
            new.create()
            # Nothing may be sent while it is in both queues.
            with new.delivering(wait=1):
                remember(new, server, scope.key)
                new.queue.put_all(texts)
                for id in texts:
                    old.queue.remove(id, sync=id == next(reversed(texts)))
