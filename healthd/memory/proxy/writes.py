"""An agent's writes: on disk first, then answered by the server or, failing that, as queued."""

import contextlib
import threading
import time
from collections import deque
from dataclasses import dataclass

from fallbacks.queue import Item
from healthd.errors import describe
from healthd.mcp_client.client import Connection, Pending
from healthd.mcp_client.messages import Call, Json, call_in, params_of, refusal
from healthd.mcp_client.transport import Outage
from healthd.memory.client import failure
from healthd.memory.dialect import Verdict
from healthd.memory.models.base import MALFORMED
from healthd.memory.profiles import Kind
from healthd.memory.proxy.agent_link import AgentLink
from healthd.memory.proxy.context import ProxyContext
from healthd.memory.proxy.notices import LABEL, holds_notice
from healthd.memory.proxy.offline_answers import OfflineAnswers
from healthd.memory.replay import DESTRUCTIVE, Replayer, Requester
from healthd.memory.servers import keep_secrets

_OWNERSHIP_SLACK = 2.0


@dataclass
class _Waiting:
    request: Json
    deadline: float
    pending: Pending | None = None


class Writes(Requester):
    def __init__(self, context: ProxyContext, agent: AgentLink, offline: OfflineAnswers) -> None:
        self.unqueued: deque[_Waiting] = deque()
        """Requests that go to the server in their turn, or not at all."""
        self._context, self._agent, self._offline = context, agent, offline
        self._queue = context.state.queue
        self._waiting: dict[str, _Waiting] = {}
        """The queued writes that the agent has had no answer to, by their id in the queue."""
        self._lock = threading.RLock()
        self._daemon_knows = False

    @property
    def awaited(self) -> int:
        return len(self._waiting)

    def take(self, request: Json, outage: str) -> None:
        """Queue a write. In an outage it is answered at once, and otherwise the agent waits for the server's reply."""
        context, call = self._context, self._context.with_scope(call_in(request))
        kind, patience = context.dialect.kind(call), context.seconds
        if kind in (Kind.WIPE, Kind.DIRECT):
            self.unqueued.append(_Waiting(request, time.monotonic() + patience))
            return
        if kind is not Kind.DELETE and holds_notice(call.arguments):
            text = f"Nothing was stored. An item that begins with {LABEL} is no memory: send the call again without it."
            self._agent.send(refusal(request, text))
            return
        body: Json = {"tool": call.tool, "arguments": call.arguments, "workspace": str(context.root)}
        if outage:
            body.update(self._baseline(request))
        else:
            body.update(owner=context.token, until=time.time() + patience + _OWNERSHIP_SLACK)
        with self._lock:
            try:
                item = self._queue.put(body)
            except OSError as error:
                if outage or len(self._queue):
                    self._agent.send(refusal(request, f"Not stored, and not queued either: {describe(error)}."))
                else:
                    self.unqueued.append(_Waiting(request, time.monotonic() + patience))
                return
            if outage:
                self._acknowledge(request, outage)
            else:
                self._waiting[item.id] = _Waiting(request, time.monotonic() + patience)

    def release(self, why: str) -> None:
        """Let the agent wait for no write any longer."""
        self.answer_as_queued(why)
        self.refuse_unqueued(why)

    def answer_as_queued(self, why: str, *, only_overdue: bool = False) -> int:
        """Returns how many writes were waiting for their answer."""
        with self._lock:
            now = time.monotonic()
            due = [id for id, write in self._waiting.items() if not only_overdue or write.deadline <= now]
            for id in due:
                self._answer_one_as_queued(id, why)
        return len(due)

    def send_unqueued(self, replayer: Replayer) -> bool:
        """Send the next one, and answer the agent. False if there is none. Raises Outage."""
        with self._lock:
            if not self.unqueued:
                return False
            request = self.unqueued.popleft().request
        try:
            reply = replayer.send_now(call_in(request), params_of(request))
        except Outage as outage:
            text = f"The server failed ({outage}), and the call was not queued."
            self._agent.send(refusal(request, f"{text} It may or may not have been carried out."))
            raise
        if self._context.dialect.verdict(reply, call_in(request)) is Verdict.RETRY:
            # Such a failure can arrive as a success.
            reply = refusal(request, f"Not carried out, and not queued: {failure(reply)}.")
        self._agent.send({**reply, "id": request["id"]})
        return True

    def refuse_unqueued(self, why: str, *, only_overdue: bool = False) -> None:
        text = f"Refused, and not queued: {why}. This call is made at once or not at all. Nothing was changed."
        with self._lock:
            while self.unqueued and not (only_overdue and self.unqueued[0].deadline > time.monotonic()):
                self._agent.send(refusal(self.unqueued.popleft().request, text))

    def cancel(self, id: object, connection: Connection | None) -> bool:
        """A write that has not been sent is taken back. Of one that has, the server is told."""
        with self._lock:
            for write in [one for one in list(self.unqueued) if one.request["id"] == id]:
                self.unqueued.remove(write)
            key = next((key for key, write in self._waiting.items() if write.request["id"] == id), None)
            if key is None:
                return False
            pending = self._waiting.pop(key).pending
            with contextlib.suppress(OSError):
                self._queue.remove(key)
        if pending and connection:
            connection.cancel(pending)
        return True

    def caught_up(self) -> None:
        if self._daemon_knows:
            self._daemon_knows = False
            self._context.tell_daemon()

    def params_for(self, item: Item) -> Json | None:
        with self._lock:
            write = self._waiting.get(item.id)
        return params_of(write.request) if write else None

    def sent(self, item: Item, pending: Pending) -> None:
        if write := self._waiting.get(item.id):
            write.pending = pending

    def went_unanswered(self, item: Item) -> None:
        with self._lock:
            if item.id in self._waiting:
                self._answer_one_as_queued(item.id, "the memory server failed before it answered")

    def answer(self, item: Item, reply: Json) -> bool:
        with self._lock:
            write = self._waiting.pop(item.id, None)
        if write:
            self._agent.send({**reply, "id": write.request["id"]})
        return write is not None

    def _answer_one_as_queued(self, id: str, why: str) -> None:
        request = self._waiting.pop(id).request
        # The write is on disk already. Its ownership also lapses by itself.
        with contextlib.suppress(OSError):
            self._queue.update(id, sync=False, owner=None, **self._baseline(request, id))
        self._acknowledge(request, why)

    def _acknowledge(self, request: Json, why: str) -> None:
        if not self._daemon_knows:
            self._daemon_knows = True
            if not self._context.has_entry:
                keep_secrets(self._context.state, self._context.target)
            self._context.tell_daemon()
        self._agent.send(self._offline.queued(request, why))

    def _baseline(self, request: Json, own: str = "") -> Json:
        """What a delete or an overwrite is meant to destroy, to be compared with what it finds."""
        context, item = self._context, self._queue.get(own)
        call = Call(item.body["tool"], item.body["arguments"]) if item else context.with_scope(call_in(request))
        with contextlib.suppress(*MALFORMED):
            if context.dialect.kind(call) in DESTRUCTIVE:
                file = context.target.file_of(context.dialect.profile)
                return {"known": context.local.expected(list(context.seen), file, before=own).known_of(call)}
        return {}
