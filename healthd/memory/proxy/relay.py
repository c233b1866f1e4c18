"""Pass messages between the agent and the server, and see that each request gets an answer."""

import contextlib
import functools
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

from healthd.mcp_client.client import Connection
from healthd.mcp_client.messages import Call, Json, call_in, params_of, stateless_version
from healthd.mcp_client.transport import Outage
from healthd.memory import empty_result
from healthd.memory.client import Client, failure
from healthd.memory.dialect import Verdict
from healthd.memory.models.base import MALFORMED
from healthd.memory.profiles import Kind
from healthd.memory.proxy.agent_link import AgentLink
from healthd.memory.proxy.context import ProxyContext
from healthd.memory.proxy.offline_answers import GREETINGS, LISTS, OfflineAnswers
from healthd.memory.proxy.upstream import SAFE_MODE, Upstream
from healthd.memory.proxy.writes import Writes
from healthd.system.waiting import wait_until

_SLOW = "the memory server is slow to answer"
_SESSION_SETTINGS = ("logging/setLevel", "resources/subscribe")
_LISTEN = "subscriptions/listen"
_TICK_SECONDS = 0.25
_LONGEST_READ_FACTOR = 3
_CHECKED_LENGTH = 4096
"""A longer reply is neither an error in disguise nor empty."""


@dataclass
class _Unanswered:
    """A request, other than a write, that has no answer yet."""

    request: Json
    line: bytes
    deadline: float
    sent_on: Connection | None = None
    call: Call | None = None
    extensions: int = 0
    asked_at: float = field(default_factory=time.time)
    overtaken: list[Json] = field(default_factory=list)
    """The earlier writes that still waited when this read was sent."""


class Proxy:
    def __init__(self, context: ProxyContext) -> None:
        self._context, self._agent, self._offline = context, AgentLink(), OfflineAnswers(context)
        self._writes = Writes(context, self._agent, self._offline)
        self._open: dict[object, _Unanswered] = {}
        self._server_requests: set[object] = set()
        """The ids of those that the agent has yet to answer."""
        self._session_settings: dict[tuple[str, str], Json] = {}
        """The agent's log level and subscriptions, which each new connection is given again."""
        self._restored_on: Connection | None = None
        self._is_greeted = False
        self._stalled_at = 0.0
        """When the server fell silent. Until it is heard again, requests are answered without it."""
        self._lock = threading.RLock()
        self._has_work = threading.Event()

    def serve(self) -> NoReturn:
        self._upstream = Upstream(self._context, self._writes, self)
        threading.Thread(target=self._watch_deadlines, daemon=True).start()
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            for message, line in self._agent.messages():
                self._from_agent(message, line)
            wait_until(lambda: not (self._is_awaited() or self._upstream.is_writing), self._context.seconds * 2)
        with contextlib.suppress(KeyboardInterrupt):
            self._writes.answer_as_queued("the proxy is closing")
            self._upstream.stop()
            self._context.leave()
        os._exit(0)

    def _from_agent(self, message: Json, line: bytes) -> None:
        method, upstream = message.get("method"), self._upstream
        if isinstance(method, str) and "id" in message:
            self._request(message, line)
            self._has_work.set()
            return
        if method is None:
            if message.get("id") not in self._server_requests:
                return
            self._server_requests.discard(message.get("id"))
        elif method == "notifications/cancelled" and isinstance(id := params_of(message).get("requestId"), str | int):
            if self._writes.cancel(id, upstream.connection):
                return
            self._open.pop(id, None)
        # The proxy has sent the server its own `notifications/initialized`.
        if method != "notifications/initialized" and upstream.connection and not upstream.connection.loss:
            upstream.connection.send(message, line)

    def _request(self, request: Json, line: bytes) -> None:
        context, upstream, method = self._context, self._upstream, request["method"]
        asked = _Unanswered(request, line, time.monotonic() + context.seconds)
        if method in GREETINGS or not self._is_greeted:
            self._greet(asked)
            if method in GREETINGS:
                return None
        why = self._outage(method)
        if why or upstream.client is None:
            upstream.wake()
        if method == "tools/call":
            context.note_scope(call := call_in(request))
            asked.call = context.with_scope(call)
            if context.dialect.kind(asked.call) is not Kind.READ:
                if not why and upstream.client is None and not context.dialect.listed:
                    # Only the server's list of tools tells a read from a write.
                    wait_until(lambda: upstream.client or upstream.problem, asked.deadline - time.monotonic())
                    if context.dialect.listed:
                        return self._request(request, line)
                return self._write(request)
        elif method in _SESSION_SETTINGS or method == "resources/unsubscribe":
            key = method.replace("/un", "/"), str(params_of(request).get("uri"))
            self._session_settings.pop(key, None)
            self._session_settings.update({key: request} if method in _SESSION_SETTINGS else {})
        self._open[request["id"]] = asked
        if why:
            self._answer_alone(asked, why)
        elif asked.call and upstream.client and (self._writes.awaited or len(context.state.queue)):
            # A read should see the writes that came before it.
            upstream.jobs.append(functools.partial(self._forward, asked))
            upstream.wake()
        else:
            self._forward(asked)
        return None

    def _write(self, request: Json) -> None:
        self._writes.take(request, why := self._outage("tools/call"))
        if why := why or self._outage("tools/call"):
            self._writes.release(why)
        self._upstream.wake()

    def _greet(self, asked: _Unanswered) -> None:
        """Have the server greeted as the agent would. An agent of a stateless revision begins with any request."""
        request, upstream = asked.request, self._upstream
        if request["method"] in GREETINGS:
            is_cached = bool(self._context.dialect.listed)
            asked.deadline = time.monotonic() + self._context.seconds * (0.5 if is_cached else 2)
            self._open[request["id"]] = asked
        elif stateless_version(request):
            request = {"method": "server/discover", "params": {"_meta": params_of(request)["_meta"]}}
        else:
            if request["method"] == "ping":
                asked.deadline = 0
            return
        self._is_greeted = True
        upstream.greetings.append(request)
        upstream.wake()
        if (why := self._outage("")) and "id" in request:
            self._answer_alone(asked, why)

    def _outage(self, method: str) -> str:
        """Why the server cannot take this request now. Empty if it may."""
        if method == "tools/call" and self._context.is_in_safe_mode():
            return SAFE_MODE
        connection = self._upstream.connection
        if self._stalled_at and (connection is None or connection.heard_at < self._stalled_at):
            return self._upstream.problem or _SLOW
        return self._upstream.problem

    def _forward(self, asked: _Unanswered) -> None:
        with self._lock:
            client = self._upstream.client
            if client is None or asked.sent_on is client.connection or asked.request["id"] not in self._open:
                return
            asked.sent_on = client.connection
        if asked.call and len(self._context.state.queue):
            asked.overtaken = self._context.waiting_at(asked.asked_at)
        client.connection.send(asked.request, asked.line)

    def _answer_alone(self, asked: _Unanswered, why: str) -> None:
        if asked.request["method"] != _LISTEN and self._open.pop(asked.request["id"], None):
            self._agent.send(self._offline.answer(asked.request, why))

    def hear(self, message: Json, line: bytes) -> None:
        if "method" in message:
            if "id" in message:
                self._server_requests.add(message["id"])
            elif message["method"] == "notifications/tools/list_changed":
                _in_background(self._learn_tools)
            self._agent.send(message, line)
        elif asked := self._open.get(message.get("id")):
            if asked.call and (len(line) < _CHECKED_LENGTH or asked.overtaken):
                self._judge(asked, asked.call, message, line)
            else:
                self._pass_on(asked, message, line)

    def _judge(self, asked: _Unanswered, call: Call, reply: Json, line: bytes) -> None:
        """Pass a read's reply on, unless it may be an outage in disguise, wrongly empty, or behind the queue."""
        context, client = self._context, self._upstream.client
        verdict = context.dialect.verdict(reply)
        is_empty = verdict is Verdict.DONE and not context.dialect.hits(reply)
        is_suspect = verdict in (Verdict.RETRY, Verdict.UNCLEAR) or (is_empty and context.state.record_file.exists())
        if client and is_suspect:
            _in_background(lambda: self._look_into(client, asked, call, reply, verdict))
        elif asked.overtaken:
            _in_background(
                lambda: self._pass_on(asked, reply, b"", self._offline.with_queued(call, reply, asked.overtaken))
            )
        else:
            self._pass_on(asked, reply, line)

    def _look_into(self, client: Client, asked: _Unanswered, call: Call, reply: Json, verdict: Verdict) -> None:
        amended = None
        try:
            if verdict is not Verdict.DONE:
                # The call may be what is wrong, and then the agent should hear the server's own words.
                if client.probe() is None and verdict is Verdict.RETRY:
                    raise failure(reply)
            elif asked.overtaken:
                amended = self._offline.with_queued(call, reply, asked.overtaken)
            elif self._is_plain_read(call) and (expected := self._context.local.delivered(call)):
                note = f"{empty_result.look_into(client, call, expected)}\n{empty_result.from_record(expected)}"
                amended = self._offline.amended(call, reply, note, "doubtful")
                self._context.state.note(health={})
                self._context.tell_daemon()
        except Outage as outage:
            if not client.connection.loss:
                self._upstream.fault(outage)
            return
        except MALFORMED:
            pass
        self._pass_on(asked, reply, b"", amended)

    def _is_plain_read(self, call: Call) -> bool:
        dialect = self._context.dialect
        known = (dialect.call_to(purpose, "") for purpose in ("search", "list"))
        return call.tool in dialect.profile.tools or any(one and one.tool == call.tool for one in known)

    def _pass_on(self, asked: _Unanswered, reply: Json, line: bytes, amended: Json | None = None) -> None:
        if self._open.pop(asked.request["id"], None):
            self._agent.send(amended or reply, line)
            if asked.call:
                self._context.seen.append((asked.call, reply))
            elif asked.request["method"] in LISTS and not params_of(asked.request).get("cursor"):
                self._offline.remember(asked.request["method"], reply.get("result"))

    def _learn_tools(self) -> None:
        with contextlib.suppress(Outage):
            if client := self._upstream.client:
                self._context.learn(client.connection.list_tools())
                client.dialect = self._context.dialect

    def greeted(self, request: Json, reply: Json) -> bool:
        self._server_requests.clear()
        self._offline.remember(request["method"], reply.get("result"))
        asked = self._open.get(request.get("id"))
        if asked and asked.request is request and self._open.pop(request["id"], None):
            self._is_greeted = "result" in reply
            self._agent.send({**reply, "id": request["id"]})
            return True
        return False

    def changed(self) -> None:
        """The server has come or gone."""
        client, why = self._upstream.client, self._upstream.problem
        if why:
            self._writes.release(why)
        elif client:
            self._stalled_at = 0
            self._restore(client.connection)
        for asked in list(self._open.values()):
            if why:
                self._answer_alone(asked, why)
            elif client and asked.request["method"] not in GREETINGS:
                self._upstream.jobs.append(functools.partial(self._forward, asked))

    def _restore(self, connection: Connection) -> None:
        if connection is not self._restored_on:
            self._restored_on = connection
            waiting = [asked.request for asked in list(self._open.values())]
            for request in [one for one in list(self._session_settings.values()) if one not in waiting]:
                connection.start(request["method"], params_of(request))
        if self._offline.has_listed_tools:
            self._offline.has_listed_tools = False
            self._agent.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})

    def is_asked_something(self) -> bool:
        return bool(self._server_requests)

    def _is_awaited(self) -> bool:
        reads = any(asked.request["method"] != _LISTEN for asked in list(self._open.values()))
        return reads or bool(self._writes.awaited or self._writes.unqueued)

    def _watch_deadlines(self) -> None:
        while self._has_work.wait():
            self._has_work.clear()
            time.sleep(_TICK_SECONDS)
            if self._is_awaited():
                self._has_work.set()
            if self._server_requests:
                continue
            if self._writes.answer_as_queued(self._upstream.problem or _SLOW, only_overdue=True):
                self._note_silence()
            self._writes.refuse_unqueued(_SLOW, only_overdue=True)
            overdue = [one for one in list(self._open.values()) if one.deadline <= time.monotonic()]
            if overdue := [one for one in overdue if one.request["method"] != _LISTEN]:
                self._handle_overdue(overdue)

    def _note_silence(self) -> None:
        connection = self._upstream.connection
        if connection is None or time.monotonic() - connection.heard_at > self._context.seconds / 2:
            self._stalled_at = time.monotonic() if self._upstream.is_writing or not self._upstream.client else 0

    def _handle_overdue(self, overdue: list[_Unanswered]) -> None:
        """A slow call to a server that is alive is the agent's to give up, unless it is a plain read of memory."""
        context, client = self._context, self._upstream.client
        is_alive = client is not None and any(one.sent_on for one in overdue) and client.connection.answers_ping()
        has_hung = False
        for asked in overdue:
            asked.extensions += 1
            is_plain = asked.call is None or self._is_plain_read(asked.call)
            if is_alive and asked.sent_on and not (is_plain and asked.extensions >= _LONGEST_READ_FACTOR):
                asked.deadline = time.monotonic() + context.seconds
            elif asked.request["id"] in self._open:
                has_hung |= asked.sent_on is not None
                self._note_silence()
                self._answer_alone(asked, self._upstream.problem or _SLOW)
        # A write under way has its own, longer timeout.
        if has_hung and client and not self._upstream.is_writing:
            client.connection.fail(Outage(f"it gave no answer within {context.seconds:.3g} s"))


def _in_background(work: Callable[[], None]) -> None:
    """The thread that hears the server must not wait for it."""
    threading.Thread(target=work, daemon=True).start()
