"""The two transports over HTTP."""

import base64
import contextlib
import json
import queue
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from healthd.mcp_client.messages import Json, encode, error_reply, messages_in, params_of, stateless_version
from healthd.mcp_client.origin import BROKEN, Exchange, Origin, interrupt, refusal
from healthd.mcp_client.transport import Launch, OnLoss, OnMessage, Outage
from healthd.system.deadline import Attempt

_POST = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_NOT_MCP = "what answers there is not an MCP server"
_ABOUT_THE_REQUEST = (413, 422)
_SESSION = re.compile(rb"(?i)\bsession\b|not initiali[sz]ed")
_PLAIN = re.compile(r"(?!=\?base64\?)([!-~]([ -~]*[!-~])?)?")
_PAUSE_SECONDS, _SHORTEST_PAUSE = 1.0, 0.1


class _HttpLink(ABC):
    """Messages wait in an outbox, so that `send` never waits for the network."""

    pid: int | None = None

    def __init__(self, launch: Launch, on_message: OnMessage, on_loss: OnLoss, seconds: float) -> None:
        self._origin = Origin(launch, seconds)
        self._on_message, self._on_loss = on_message, on_loss
        self._outbox: queue.SimpleQueue[tuple[Json, bytes] | None] = queue.SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        return bool(self._origin.unanswered)

    def send(self, message: Json, line: bytes) -> None:
        self._outbox.put((message, line))

    @abstractmethod
    def _run(self) -> None: ...


class SseLink(_HttpLink):
    """The HTTP+SSE transport of 2024-11-05: one stream down, and a POST for each message up."""

    def close(self, *, gently: bool) -> None:
        self._outbox.put(None)
        self._origin.close()

    def _run(self) -> None:
        origin, loss, has_endpoint = self._origin, Outage("it ended its event stream"), False
        try:
            exchange = origin.ask("GET", origin.url, {"Accept": "text/event-stream"}, None)
            try:
                if exchange.response.status != 200:
                    raise refusal(exchange.response.status)
                if not exchange.is_stream:
                    raise Outage(_NOT_MCP, "transport")
                for event in exchange.events():
                    if event.name == "endpoint" and not has_endpoint:
                        has_endpoint = True
                        endpoint = origin.within(event.data.decode())
                        threading.Thread(target=self._post, args=(endpoint,), daemon=True).start()
                    for message, line in messages_in(event.data):
                        self._on_message(message, line)
            finally:
                origin.drop(exchange)
        except Outage as outage:
            loss = outage
        except BROKEN:
            pass
        self._on_loss(loss)

    def _post(self, endpoint: str) -> None:
        try:
            for message, line in iter(self._outbox.get, None):
                id = message.get("id")
                exchange = self._origin.ask("POST", endpoint, {"Content-Type": "application/json"}, line, id)
                self._origin.finish(exchange)
                if exchange.response.status >= 300:
                    raise refusal(exchange.response.status, id)
        except Outage as outage:
            self._on_loss(outage)
        except BROKEN:
            self._on_loss(Outage("the connection broke"))


class StreamableLink(_HttpLink):
    """The streamable HTTP transport, with a session or, since 2026-07-28, without."""

    def __init__(self, launch: Launch, on_message: OnMessage, on_loss: OnLoss, seconds: float) -> None:
        self.tools: Mapping[str, Json] = {}
        """A tool's schema can ask for arguments to be repeated as headers."""
        self._session: dict[str, str] = {}
        self._open: dict[object, Exchange | None] = {}
        self._closed = threading.Event()
        self._retry = _PAUSE_SECONDS
        super().__init__(launch, on_message, on_loss, seconds)

    def close(self, *, gently: bool) -> None:
        self._closed.set()
        self._outbox.put(None)
        if gently and "Mcp-Session-Id" in self._session:
            origin = self._origin
            with contextlib.suppress(Outage, *BROKEN):
                Attempt(lambda: origin.drop(origin.ask("DELETE", origin.url, self._session, None))).result(1)
        self._origin.close()

    def _run(self) -> None:
        """Requests run side by side. All else is taken before what follows it is sent."""
        for message, line in iter(self._outbox.get, None):
            method = message.get("method")
            if method and "id" in message:
                self._open[message["id"]] = None
                threading.Thread(target=self._post, args=(message, line), daemon=True).start()
                continue
            cancelled = params_of(message).get("requestId") if method == "notifications/cancelled" else None
            exchange = self._open.pop(cancelled, None) if isinstance(cancelled, str | int) else None
            if self._session or cancelled is None:
                self._post(message, line)
            if exchange:
                # Without a session, leaving the stream is how a request is cancelled.
                interrupt(exchange.socket)
            if method == "notifications/initialized":
                threading.Thread(target=self._listen, daemon=True).start()

    def _post(self, message: Json, line: bytes) -> None:
        id = message.get("id") if "method" in message else None
        try:
            exchange = self._origin.ask("POST", self._origin.url, {**_POST, **self._headers(message)}, line, id)
            if message.get("method") == "initialize" and (session := exchange.response.getheader("mcp-session-id")):
                self._session["Mcp-Session-Id"] = session
            if id in self._open:
                self._open[id] = exchange
            if exchange.is_stream:
                self._follow(exchange, message, id)
            else:
                self._take_body(exchange, message, id)
        except (Outage, *BROKEN) as error:
            if id is None or id in self._open:
                self._on_loss(error if isinstance(error, Outage) else Outage("the connection broke"))

    def _take_body(self, exchange: Exchange, request: Json, id: object) -> None:
        status, body = exchange.response.status, self._origin.finish(exchange)
        if status in (401, 403, 408, 429) or status >= 500:
            raise refusal(status, id)
        # The body may look like an answer to the request. Some servers say 400 where the protocol has 404.
        if "Mcp-Session-Id" in self._session and (status in (404, 410) or (status == 400 and _SESSION.search(body))):
            raise Outage(f"it has ended the session (HTTP {status})", unsent=id)
        for message, line in messages_in(body):
            if status < 300 or (id is not None and message.get("id") == id):
                self._hand_on(request, message, line)
        if id not in self._open:
            return
        if status in _ABOUT_THE_REQUEST or (status == 400 and stateless_version(request)):
            reply = error_reply(id, -32600, f"The server answered HTTP {status}.")
            self._hand_on(request, reply, encode(reply))
        else:
            raise refusal(status, id) if status >= 300 else Outage(_NOT_MCP, "transport")

    def _follow(self, exchange: Exchange, request: Json, id: object) -> None:
        """A server may end a stream early, for the client to take up again."""
        last = self._pump(exchange, request)
        while last and id in self._open and not self._closed.wait(self._retry) and id in self._open:
            exchange = self._get(last)
            newer = self._pump(exchange, request)
            last = (newer or last) if exchange.is_stream else ""
        if id in self._open:
            raise Outage("it ended the stream without an answer")

    def _listen(self) -> None:
        last = ""
        try:
            while (exchange := self._get(last)).is_stream:
                last = self._pump(exchange, {}) or last
                if self._closed.wait(max(self._retry, _PAUSE_SECONDS)):
                    return
            self._origin.drop(exchange)
        except Outage:
            # The stream is optional. The next request finds out whether the server is there.
            return

    def _get(self, last: str) -> Exchange:
        headers = {"Accept": "text/event-stream", **self._session, **({"Last-Event-ID": last} if last else {})}
        return self._origin.ask("GET", self._origin.url, headers, None)

    def _pump(self, exchange: Exchange, request: Json) -> str:
        """Returns the id of the last event."""
        last = ""
        with contextlib.suppress(*BROKEN):
            for event in exchange.events() if exchange.is_stream else ():
                last = event.id or last
                if event.retry is not None:
                    self._retry = max(event.retry, _SHORTEST_PAUSE)
                for message, line in messages_in(event.data):
                    self._hand_on(request, message, line)
                if request and request.get("id") not in self._open:
                    break
        self._origin.drop(exchange)
        return last

    def _hand_on(self, request: Json, message: Json, line: bytes) -> None:
        if "method" not in message:
            self._open.pop(message.get("id"), None)
            if request.get("method") == "initialize" and isinstance(result := message.get("result"), dict):
                self._session["MCP-Protocol-Version"] = str(result.get("protocolVersion"))
        self._on_message(message, line)

    def _headers(self, message: Json) -> dict[str, str]:
        if not (version := stateless_version(message)):
            return dict(self._session)
        params = params_of(message)
        headers = {"MCP-Protocol-Version": version, "Mcp-Method": message["method"]}
        if isinstance(name := params.get("name", params.get("uri")), str):
            headers["Mcp-Name"] = _header_value(name)
            headers.update(_mirrored(self.tools.get(name, {}).get("inputSchema"), params.get("arguments")))
        return headers


def _mirrored(schema: Any, value: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(schema, dict) or value is None:
        return
    if isinstance(token := schema.get("x-mcp-header"), str):
        yield f"Mcp-Param-{token}", _header_value(value if isinstance(value, str) else json.dumps(value))
    elif isinstance(value, dict):
        for name, inner in (schema.get("properties") or {}).items():
            yield from _mirrored(inner, value.get(name))


def _header_value(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
