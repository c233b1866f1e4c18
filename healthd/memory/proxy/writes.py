"""An agent's writes: on disk first, then answered by the server or, failing that, as queued."""

import contextlib
import threading
import time
from collections import deque
from dataclasses import dataclass

from fallbacks.queue import Item
from healthd.errors import describe
from healthd.mcp_client.client import Connection, Pending
from healthd.mcp_client.transport import params_of
from healthd.memory.dialect import Call
from healthd.memory.models.base import MALFORMED
from healthd.memory.profiles import Json, Kind
from healthd.memory.proxy.agent_link import AgentLink
from healthd.memory.proxy.context import ProxyContext
from healthd.memory.proxy.notices import LABEL, holds_notice
from healthd.memory.proxy.offline_answers import OfflineAnswers, call_in, refusal
from healthd.memory.replay import DESTRUCTIVE, Audience

_OWNERSHIP_SLACK = 2.0


@dataclass
class _Ticket:
    request: Json
    deadline: float
    pending: Pending | None = None


class Writes(Audience):
    def __init__(self, context: ProxyContext, agent: AgentLink, offline: OfflineAnswers) -> None:
        self.unqueued: deque[_Ticket] = deque()
        """Requests that go to the server in their turn, or not at all."""
        self._context, self._agent, self._offline = context, agent, offline
        self._queue = context.state.queue
        self._tickets: dict[str, _Ticket] = {}
        self._lock = threading.RLock()
        self._has_told = False

    @property
    def awaited(self) -> int:
        return len(self._tickets)

    def take(self, request: Json, why_away: str, patience: float) -> None:
        context, call = self._context, self._context.spelt_out(call_in(request))
        kind = context.dialect.kind(call)
        if kind in (Kind.WIPE, Kind.DIRECT):
            self.unqueued.append(_Ticket(request, time.monotonic() + patience))
            return
        if kind is not Kind.DELETE and holds_notice(call.arguments):
            text = f"Nothing was stored. An item that begins with {LABEL} is no memory: send the call again without it."
            self._agent.send(refusal(request, text))
            return
        body: Json = {"tool": call.tool, "arguments": call.arguments, "workspace": str(context.root)}
        if why_away:
            body.update(self._baseline(request))
        else:
            body.update(owner=context.token, until=time.time() + patience + _OWNERSHIP_SLACK)
        with self._lock:
            try:
                item = self._queue.put(body)
            except OSError as error:
                if why_away or len(self._queue):
                    self._agent.send(refusal(request, f"Not stored, and not queued either: {describe(error)}."))
                else:
                    self.unqueued.append(_Ticket(request, time.monotonic() + patience))
                return
            if why_away:
                self._acknowledge(request, why_away)
            else:
                self._tickets[item.id] = _Ticket(request, time.monotonic() + patience)

    def release(self, why: str, *, only_overdue: bool = False) -> int:
        """Answer waiting writes as queued. Returns how many."""
        with self._lock:
            now = time.monotonic()
            due = [id for id, ticket in self._tickets.items() if not only_overdue or ticket.deadline <= now]
            for id in due:
                self._release(id, why)
        return len(due)

    def next_unqueued(self) -> Json | None:
        with self._lock:
            return self.unqueued.popleft().request if self.unqueued else None

    def refuse_unqueued(self, why: str, *, only_overdue: bool = False) -> None:
        text = f"Refused, and not queued: {why}. This call is made at once or not at all. Nothing was changed."
        with self._lock:
            while self.unqueued and not (only_overdue and self.unqueued[0].deadline > time.monotonic()):
                self._agent.send(refusal(self.unqueued.popleft().request, text))

    def cancel(self, id: object, connection: Connection | None) -> bool:
        """A write that has not been sent is taken back. Of one that has, the server is told."""
        with self._lock:
            for ticket in [one for one in list(self.unqueued) if one.request["id"] == id]:
                self.unqueued.remove(ticket)
            key = next((key for key, ticket in self._tickets.items() if ticket.request["id"] == id), None)
            if key is None:
                return False
            pending = self._tickets.pop(key).pending
            with contextlib.suppress(OSError):
                self._queue.remove(key)
        if pending and connection:
            connection.cancel(pending)
        return True

    def caught_up(self) -> None:
        if self._has_told:
            self._has_told = False
            self._context.tell_daemon()

    def params_for(self, item: Item) -> Json | None:
        with self._lock:
            ticket = self._tickets.get(item.id)
        return params_of(ticket.request) if ticket else None

    def sent(self, item: Item, pending: Pending) -> None:
        if ticket := self._tickets.get(item.id):
            ticket.pending = pending

    def went_unanswered(self, item: Item) -> None:
        with self._lock:
            if item.id in self._tickets:
                self._release(item.id, "the memory server failed before it answered")

    def answer(self, item: Item, reply: Json) -> bool:
        with self._lock:
            ticket = self._tickets.pop(item.id, None)
        if ticket:
            self._agent.send({**reply, "id": ticket.request["id"]})
        return ticket is not None

    def _release(self, id: str, why: str) -> None:
        request = self._tickets.pop(id).request
        # The write is on disk already. Its ownership also lapses by itself.
        with contextlib.suppress(OSError):
            self._queue.update(id, sync=False, owner=None, **self._baseline(request, id))
        self._acknowledge(request, why)

    def _acknowledge(self, request: Json, why: str) -> None:
        if not self._has_told:
            self._has_told = True
            if not self._context.has_entry:
                self._context.state.keep_secrets(self._context.target)
            self._context.tell_daemon()
        self._agent.send(self._offline.queued(request, why))

    def _baseline(self, request: Json, own: str = "") -> Json:
        """What a delete or an overwrite is meant to destroy, to be compared with what it finds."""
        context, item = self._context, self._queue.get(own)
        call = Call(item.body["tool"], item.body["arguments"]) if item else context.spelt_out(call_in(request))
        with contextlib.suppress(*MALFORMED):
            if context.dialect.kind(call) in DESTRUCTIVE:
                file = context.target.file_of(context.dialect.profile)
                return {"known": context.local.expected(list(context.seen), file, before=own).known_of(call)}
        return {}
