"""Store and find plain texts in whichever memory server a scope has."""

import contextlib
import functools
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from healthd.errors import HealthdError
from healthd.mcp_client.messages import Call
from healthd.mcp_client.transport import Outage
from healthd.memory import advice, empty_result, health, stranded
from healthd.memory.client import opened
from healthd.memory.delivery import Delivery, deliver, queueing
from healthd.memory.local_copy import LocalCopy
from healthd.memory.servers import NOT_TRUSTED, Server, choose_to_write, servers_for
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
    if server is None:
        stranded.hand_over(scope, home=True)
        server = choose_to_write(servers_for(scope))
        if not server.target.may_send_unasked("add"):
            raise HealthdError("untrusted", f"Nothing was sent to `{server.name}`: {NOT_TRUSTED}.")
    with queueing(scope, server) as queue:
        if len(queue) >= scope.settings.memory.max_queued:
            deliver(scope, server)
        id = queue.put({"text": text, "workspace": str(scope.key)}).id
    delivery = deliver(scope, server)
    item = queue.get(id)
    if item and not (item.aside or item.body.get("sent")) and (why := _why_never(scope, server, delivery)):
        queue.remove(id)
        message = f"Nothing was stored or queued. healthd cannot write to `{server.name}`: {why}"
        raise HealthdError("not_queued", message)
    if item or delivery.delivered > 1:
        scope.store.status_files.poke(scope.key)
    if item and item.aside == HELD:
        raise HealthdError(
            "refused", f"Not stored: {item.body['reason'].rstrip('.')}. See `healthd memory queue list`."
        )
    return Added(id, server, item is not None and not item.aside, delivery)


def _why_never(scope: Scope, server: Server, delivery: Delivery) -> str:
    """Why no wait would get a text delivered, as far as is known, and what to do about it."""
    state, target = server.state_in(scope), server.target
    known = health.last_known(state)
    # What was last found of a plain HTTP server may have been found with other requests.
    is_current = not target.requests or delivery.problem == known.problem
    if known.cause == "unsupported" and is_current:
        return f"{known.problem}. {advice.on_speaking_to(server)}".rstrip()
    if not target.requests and state.has_spoken_to(target) and not state.dialect(target).call_to("add"):
        return f"it has no tool that stores a plain text. {advice.on_adding(server)}"
    return ""


def worth_searching(scope: Scope, servers: list[Server]) -> list[Server]:
    """What a plain HTTP server's entry used to be, as before a new token, matters only while writes wait for it."""
    names = {one.name for one in servers if one.source and one.target.requests}
    return [one for one in servers if one.source or one.name not in names or len(one.state_in(scope).queue)]


def search(scope: Scope, query: str, seconds: float) -> list[str]:
    """The full texts of the hits that come within `seconds`. Empty where there is no server that may be used."""
    deadline = time.monotonic() + seconds
    servers = worth_searching(scope, servers_for(scope))
    servers = [server for server in servers if not server.obstacle and server.target.may_send_unasked("search")]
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
        by_hand = Call("search", {dialect.tool("search").query or "query": query})
        local, call = LocalCopy(state, dialect), dialect.call_to("search", query) or by_hand
        known = set() if problem else set(local.delivered().texts())
        queued = [text for text in local.expected().only(call).texts() if text not in known]
        found.texts = list(dict.fromkeys([*found.texts, *queued]))
        found.partial = problem or "some writes have not reached the server yet"
    return found


def _ask(state: ServerState, server: Server, query: str, seconds: float) -> Found:
    with opened(server.target, state, seconds, seconds) as client:
        if (call := client.dialect.call_to("search", query)) is None:
            lacks = "`search` request" if server.target.requests else "tool that searches for a plain text"
            raise Outage(f"it has no {lacks}")
        if hits := client.search(call):
            return Found(list(dict.fromkeys(hit.text for hit in hits)))
        if not (expected := LocalCopy(state, client.dialect).delivered(call)):
            return Found()
        doubt = empty_result.look_into(client, call, expected, advice.command_for("rebuild", server))
        return Found(expected.texts(), doubt=doubt)
