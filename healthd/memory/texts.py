"""Store and find plain texts in whichever memory server a scope has."""

import contextlib
import functools
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from healthd.errors import HealthdError
from healthd.mcp_client.messages import Call
from healthd.mcp_client.transport import Outage
from healthd.memory import empty_result
from healthd.memory.client import opened
from healthd.memory.delivery import Delivery, deliver, queueing
from healthd.memory.local_copy import LocalCopy
from healthd.memory.servers import Server, choose, servers_for
from healthd.memory.state import HELD, ServerState
from healthd.redact import mask
from healthd.system.deadline import Attempt
from healthd.workspace.scope import Scope


class Added(NamedTuple):
    id: str
    server: Server
    is_queued: bool
    delivery: Delivery


@dataclass
class Found:
    texts: list[str] = field(default_factory=list)
    partial: str = ""
    """Why the server's own answer is missing from them, or is not all."""
    doubt: str = ""
    """Why the server's empty answer is not believed."""


def add(scope: Scope, text: str, server: Server | None = None) -> Added:
    """Delivers or queues. Raises HealthdError if there is no server, or the text is neither."""
    server = server or choose(servers_for(scope))
    with queueing(scope, server) as queue:
        if len(queue) >= scope.settings.memory.max_queued:
            deliver(scope, server)
        id = queue.put({"text": text, "workspace": str(scope.key)}).id
    delivery = deliver(scope, server)
    item = queue.get(id)
    if item or delivery.delivered > 1:
        scope.store.status_files.poke(scope.key)
    if item and item.aside == HELD:
        raise HealthdError(
            "refused", f"Not stored: {item.body['reason'].rstrip('.')}. See `healthd memory queue list`."
        )
    return Added(id, server, item is not None and not item.aside, delivery)


def search(scope: Scope, query: str, seconds: float) -> list[str]:
    """The full texts of the hits that come within `seconds`. Empty where there is no server that may be used."""
    deadline = time.monotonic() + seconds
    servers = [server for server in servers_for(scope) if not server.obstacle]
    attempts = [Attempt(functools.partial(find, scope, server, query, seconds * 0.9)) for server in servers]
    texts: list[str] = []
    for attempt in attempts:
        with contextlib.suppress(OSError, HealthdError):
            texts += attempt.result(deadline - time.monotonic()).texts
    return list(dict.fromkeys(texts))


def find(scope: Scope, server: Server, query: str, seconds: float) -> Found:
    """The server's hits and the queue's; in an outage, those of healthd's own record."""
    state = server.state_in(scope)
    problem = "safe mode is on" if scope.switches.safe_mode else server.obstacle
    found = Found()
    if not problem:
        try:
            found = _ask(state, server, query, seconds)
        except Outage as outage:
            problem = mask(str(outage))
    if problem or len(state.queue):
        dialect = state.dialect(server.target)
        local, call = LocalCopy(state, dialect), dialect.call_to("search", query) or Call("search", {"query": query})
        known = set() if problem else set(local.delivered().texts())
        queued = [text for text in local.expected().only(call).texts() if text not in known]
        found.texts = list(dict.fromkeys([*found.texts, *queued]))
        found.partial = problem or "some writes have not reached the server yet"
    return found


def _ask(state: ServerState, server: Server, query: str, seconds: float) -> Found:
    with opened(server.target, state, seconds, seconds) as client:
        if (call := client.dialect.call_to("search", query)) is None:
            raise Outage("it has no tool that searches for a plain text")
        if hits := client.dialect.hits(client.read(call)):
            return Found(list(dict.fromkeys(hit.text for hit in hits)))
        if not (expected := LocalCopy(state, client.dialect).delivered(call)):
            return Found()
        return Found(expected.texts(), doubt=empty_result.look_into(client, call, expected))
