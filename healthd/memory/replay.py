"""Deliver the queue: one write at a time, in order, by one process at a time.

A write is marked `sent` on disk before it goes out, and leaves the queue only once its outcome is known. One that is
found with that mark may have arrived, so it is looked for on the server before it is sent again.

Some servers reword a text, so that look can miss. The write is then sent again, and flagged.
"""

import contextlib
import functools
import math
import os
import signal
import time
from collections.abc import Callable

import psutil

from fallbacks.queue import Item
from healthd.mcp_client.client import Pending
from healthd.mcp_client.messages import Call, Json, data_of, text_of
from healthd.mcp_client.transport import Outage
from healthd.memory.client import Client, failure
from healthd.memory.dialect import Dialect, Verdict
from healthd.memory.local_copy import LocalCopy, call_of
from healthd.memory.models.base import MALFORMED
from healthd.memory.profiles import Kind
from healthd.memory.state import FLAGGED, HELD, ServerState
from healthd.system.waiting import wait_until

DESTRUCTIVE = (Kind.DELETE, Kind.OVERWRITE)
_MOST_UNANSWERED, _MOST_UNANSWERED_IF_REPEATABLE = 4, 12
_MOST_REFUSALS, _LONGEST_REFUSED = 10, 3600
SETTLE_SECONDS, _ORPHAN_SECONDS = 1.0, 3.0
"""How long a server at a URL, and a dead proxy's server, get to finish with a write before it is looked for."""
IsHeldBack = Callable[[str], bool]
"""Whether the writes that this workspace made must wait, as in safe mode."""


class Requester:
    """An agent that waits for its writes' real replies. By default there is none."""

    def params_for(self, item: Item) -> Json | None:
        """The request as the agent made it, if it still waits."""
        return None

    def sent(self, item: Item, pending: Pending) -> None:
        pass

    def went_unanswered(self, item: Item) -> None:
        """Answer the agent now: the reply to a second send, such as "already exists", would mislead it."""

    def answer(self, item: Item, reply: Json) -> bool:
        """False if nobody took the reply."""
        return False


class Replayer:
    """Use it only while `state.delivering`."""

    def __init__(
        self, state: ServerState, client: Client, local: LocalCopy | None = None, requester: Requester | None = None
    ) -> None:
        self.delivered = 0
        self._state, self._queue = state, state.queue
        self._client, self._local = client, local or LocalCopy(state, client.dialect)
        self._requester = requester or Requester()

    @property
    def _dialect(self) -> Dialect:
        return self._client.dialect

    def run(self, is_held_back: IsHeldBack, seconds: float = float("inf")) -> bool:
        """Returns whether all that may be sent has been. Raises Outage, and OSError if the queue cannot be written."""
        deadline = time.monotonic() + seconds
        while item := next_due(self._state, is_held_back):
            params = self._requester.params_for(item)
            if time.monotonic() > deadline or (params is None and self._state.is_attended(item)):
                return False
            self._deliver(item, params)
        self._state.forget_secrets()
        return True

    def send_now(self, call: Call, params: Json | None = None) -> Json:
        """Send a write that is never queued, and return the reply."""
        facts = self._facts_before(call)
        reply = self._client.await_write(self._client.start(call, params))
        if self._dialect.verdict(reply, call) is Verdict.DONE and _is_complete(reply):
            self._record(call, reply, facts)
        return reply

    def _deliver(self, item: Item, params: Json | None) -> None:
        body = item.body
        if (call := call_of(body, self._dialect)) is None:
            return self._hold(item, "the server has no tool that stores a plain text; give it a profile")
        is_repeatable = self._dialect.tool(call.tool).repeatable
        if body.get("sent"):
            _let_server_finish(body["sent"], settle=not is_repeatable)
        # The agent of a proxy that died was told nothing, and may well have made the write again.
        doubt = "its proxy died before answering" if body.get("owner") and params is None else ""
        if (body.get("sent") or body.get("refusals")) and not is_repeatable:
            if self._dialect.kind(call) is not Kind.DELETE and self._has_landed(item, call):
                self._record(call, {}, {})
                return self._finish(item, doubt)
            doubt = "it was sent again after its outcome could not be found out" if body.get("unanswered") else doubt
        if reason := self._reason_to_hold(item, call, is_repeatable, is_live=params is not None):
            return self._hold(item, reason)
        facts = {**self._facts_before(call), **({"resent": True} if body.get("sent") else {})}
        reply = self._send(item, call, params, is_repeatable)
        return None if reply is None else self._conclude(item, call, reply, facts, "" if is_repeatable else doubt)

    def _has_landed(self, item: Item, call: Call) -> bool:
        if not self._client.target.requests:
            return self._local.empty().has_landed(self._client, call)
        # A plain HTTP server keeps each text apart, so neither a line of another nor an earlier copy is this write.
        text, sent_at = call.arguments["text"], (item.body.get("sent") or {}).get("at", math.inf)
        looks = (self._client.look_up(purpose, text) or () for purpose in ("find", "search"))
        counts = (sum(hit.text.strip() == text.strip() for hit in hits) for hits in looks)
        return any(count and count > self._state.times_recorded(call, before=sent_at) for count in counts)

    def _reason_to_hold(self, item: Item, call: Call, is_repeatable: bool, *, is_live: bool) -> str:
        body, kind = item.body, self._dialect.kind(call)
        if body.get("unanswered", 0) >= (_MOST_UNANSWERED_IF_REPEATABLE if is_repeatable else _MOST_UNANSWERED):
            return f"the server died or hung each of the {body['unanswered']} times that it was sent"
        if body.get("refusals", 0) >= _MOST_REFUSALS and time.time() - body["refused_at"] > _LONGEST_REFUSED:
            return "the server has failed on it for an hour, though it can be read"
        if is_live or body.get("forced"):
            return ""
        if kind is Kind.WIPE:
            return "it turns out to delete everything, which is never done late"
        # A server can be set to overwrite a note of the same title without being asked to.
        if kind not in DESTRUCTIVE and not self._dialect.tool(call.tool).folder:
            return ""
        if kind is Kind.DELETE and (unlisted := self._dialect.unlisted_arguments(call)):
            return f"the tool does not declare `{unlisted[0]}`, so healthd cannot tell how much it would delete"
        if body.get("sent") and not is_repeatable and kind in DESTRUCTIVE:
            return "it may have been carried out already, and doing it twice could destroy more"
        model = self._local.empty()
        with contextlib.suppress(*MALFORMED):
            if body.get("sent") and kind is Kind.OVERWRITE and model.has_landed(self._client, call):
                return ""
            # A write that was queued while the server seemed well has no `known`. The record still shows it.
            known = body["known"] if "known" in body else self._local.delivered().known_of(call)
            return model.objection(self._client, call, known, item.at)
        return ""

    def _send(self, item: Item, call: Call, params: Json | None, is_repeatable: bool) -> Json | None:
        """The reply. None if the write has been taken out of the queue meanwhile."""
        connection, before = self._client.connection, item.body
        unanswered = before.get("unanswered", 0)
        sent = {"at": time.time(), "pid": connection.pid, "born": connection.started_at}
        if not self._queue.update(item.id, sync=not is_repeatable, sent=sent, unanswered=unanswered + 1):
            return None
        pending = None
        try:
            pending = self._client.start(call, params)
            self._requester.sent(item, pending)
            return self._client.await_write(pending, timeouts=2 ** min(unanswered, 3))
        except Outage as outage:
            if pending is None or outage.unsent == pending.id:
                self._queue.update(item.id, sync=False, sent=before.get("sent"), unanswered=unanswered)
            else:
                self._requester.went_unanswered(item)
            raise

    def _conclude(self, item: Item, call: Call, reply: Json, facts: Json, doubt: str) -> None:
        """Act on the reply. `doubt` says why the write may be stored twice, if it may."""
        verdict, body = self._dialect.verdict(reply, call), item.body
        if verdict in (Verdict.RETRY, Verdict.UNCLEAR):
            self._queue.update(item.id, sync=False, sent=None, unanswered=body.get("unanswered", 1) - 1)
        if verdict is Verdict.RETRY:
            refused_at = body.get("refused_at") or time.time()
            self._queue.update(item.id, sync=False, refusals=body.get("refusals", 0) + 1, refused_at=refused_at)
            raise failure(reply)
        if verdict is Verdict.UNCLEAR:
            self._client.probe()
        if verdict is Verdict.UNKNOWN:
            return self._conclude_unknown(item, call, reply, facts, doubt)
        if verdict is Verdict.DONE and _is_complete(reply):
            self._record(call, reply, facts)
            is_late = not body.get("forced") and self._requester.params_for(item) is None
            if is_late and self._was_passed_over(call, reply):
                return self._hold(item, "the server has such an entity already, and ignored these observations")
            try:
                return self._finish(item, doubt)
            finally:
                self._requester.answer(item, reply)
        if self._requester.answer(item, reply):
            self._queue.remove(item.id)
        elif verdict is Verdict.APPLIED and self._is_there(call):
            self._record(call, reply, facts)
            self._finish(item, doubt)
        else:
            said = self._quoted(reply) or "it asks for input that only the agent can give"
            self._hold(item, f"the server refused it: {said}")
        return None

    def _conclude_unknown(self, item: Item, call: Call, reply: Json, facts: Json, doubt: str) -> None:
        """An agent that waits reads the reply itself. Otherwise a look must confirm the write, or the user is told."""
        is_a_delete, is_suspect = self._dialect.kind(call) is Kind.DELETE, self._dialect.knows_success_of(call)
        if is_answered := self._requester.answer(item, reply):
            self._queue.remove(item.id)
        is_there = False
        if not is_a_delete and (is_suspect or not is_answered):
            is_there = self._local.empty().has_landed(self._client, call)
        # A rebuild must not bring back what may have been deleted.
        if is_there or is_a_delete or not is_suspect:
            self._record(call, reply, facts)
        if is_answered:
            return
        reason = f"it may not have been carried out, since healthd does not know this reply: {self._quoted(reply)}"
        if is_there:
            self._finish(item, doubt)
        elif is_suspect:
            self._hold(item, reason)
        else:
            self._flag(item, reason)

    def _quoted(self, reply: Json) -> str:
        return self._client.target.scrubbed(" ".join(text_of(reply).split())[:1000])[:300]

    def _was_passed_over(self, call: Call, reply: Json) -> bool:
        """Whether a graph server ignored the write. Only this reply says so, and the agent was told "queued"."""
        if self._dialect.profile.model != "graph" or not _existed(call, reply):
            return False
        meant = self._local.empty()
        meant.apply(call, {})
        return bool(meant.missing(self._client, len(meant)))

    def _is_there(self, call: Call) -> bool:
        """Where notes go by title, "already exists" may be said of another note."""
        return self._dialect.call_to("fetch") is None or self._local.empty().has_landed(self._client, call)

    def _facts_before(self, call: Call) -> Json:
        with contextlib.suppress(*MALFORMED):
            if self._dialect.kind(call) in DESTRUCTIVE:
                return self._local.facts_before(self._client, call)
        return {}

    def _record(self, call: Call, reply: Json, facts: Json) -> None:
        if self._dialect.profile.model == "graph":
            # After a send that went unanswered, what the server has already is this very write.
            facts = {"existed": existed} if not facts.get("resent") and (existed := _existed(call, reply)) else {}
        elif ids := self._dialect.ids(reply):
            facts = {**facts, "ids": ids}
        self._state.record({"tool": call.tool, "arguments": call.arguments, **facts})

    def _finish(self, item: Item, doubt: str) -> None:
        if doubt:
            self._flag(item, f"it may be stored twice: {doubt}")
        else:
            self.delivered += 1
            # If a power cut loses this removal, the `sent` mark is still there, and has the write looked for.
            self._queue.remove(item.id, sync=False)

    def _flag(self, item: Item, reason: str) -> None:
        self.delivered += 1
        self._queue.update(item.id, aside=FLAGGED, owner=None, reason=reason)

    def _hold(self, item: Item, reason: str) -> None:
        self._queue.update(item.id, aside=HELD, owner=None, reason=reason)


def next_due(state: ServerState, is_held_back: IsHeldBack) -> Item | None:
    """One workspace's safe mode holds back its own writes, and no other's."""
    is_held_back = functools.cache(is_held_back)
    return state.queue.first(lambda item: not is_held_back(item.body.get("workspace", "")))


def _is_complete(reply: Json) -> bool:
    return bool(reply["result"].get("resultType") != "input_required")


def _existed(call: Call, reply: Json) -> list[str]:
    """The entities that a graph server passed over, which it tells only by leaving them out of its reply."""
    with contextlib.suppress(*MALFORMED):
        if call.tool == "create_entities":
            data = data_of(reply)
            made = {entity["name"] for entity in (data["entities"] if isinstance(data, dict) else data)}
            return [entity["name"] for entity in call.arguments["entities"] if entity["name"] not in made]
    return []


def _let_server_finish(sent: Json, *, settle: bool) -> None:
    """The server that last got this write may still be working on it, even if its proxy has died."""
    if not sent.get("pid"):
        time.sleep(min(SETTLE_SECONDS, max(0.0, sent["at"] + SETTLE_SECONDS - time.time())) if settle else 0)
        return
    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(sent["pid"])

        def has_finished() -> bool:
            return process.ppid() == os.getpid() or process.status() == psutil.STATUS_ZOMBIE

        is_the_same = abs(process.create_time() - sent["born"]) < 2 and os.getsid(process.pid) == process.pid
        if is_the_same and not wait_until(has_finished, _ORPHAN_SECONDS):
            os.killpg(process.pid, signal.SIGKILL)
