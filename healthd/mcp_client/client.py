"""One connection to a server. healthd's own requests and a proxied agent's share it."""

import itertools
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from healthd import __version__
from healthd.documents import table_at
from healthd.mcp_client.messages import VERSION_KEY, Json, encode, error_reply, stateless_version
from healthd.mcp_client.stdio import StdioLink
from healthd.mcp_client.transport import Launch, Link, OnLoss, OnMessage, Outage

LATEST_WITH_HANDSHAKE = "2025-11-25"
_WE = {"name": "healthd", "version": __version__}
_OUR_META = {
    VERSION_KEY: "2026-07-28",
    "io.modelcontextprotocol/clientInfo": _WE,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_PING_SECONDS, _CANCEL_SECONDS = 3.0, 1.0
_MOST_PAGES = 100


@dataclass
class Pending:
    id: str
    reply: Json | None = None
    done: threading.Event = field(default_factory=threading.Event)


class Connection:
    def __init__(
        self,
        launch: Launch,
        seconds: float,
        on_message: OnMessage | None = None,
        on_loss: OnLoss | None = None,
        make_link: Callable[[OnMessage, OnLoss], Link] | None = None,
    ) -> None:
        """With `on_message` it serves a proxy: that hears all but the replies to `request`, and a bridge is run.

        `make_link` takes the place of MCP's transports.
        """
        self.launch, self.seconds = launch, seconds
        self.loss: Outage | None = None
        self.capabilities: Json = {}
        self.started_at = time.time()
        self.heard_at = time.monotonic()
        self.is_waiting_for_agent: Callable[[], bool] = lambda: False
        self._on_message, self._on_loss, self._make_link = on_message, on_loss, make_link
        self._meta: Json = {}
        self._prefix, self._ids = f"healthd-{os.urandom(4).hex()}-", itertools.count()
        self._pending: dict[object, Pending] = {}
        self._untried = _transports(launch, runs_bridge=on_message is not None)
        self._generation = 0
        self._link = self._next_link()

    @property
    def pid(self) -> int | None:
        return self._link.pid

    def last_output(self) -> str:
        return self._link.last_output() if isinstance(self._link, StdioLink) else ""

    def greet(self, method: str, params: Json, seconds: float) -> Json:
        """The reply to `initialize` or `server/discover`. Follow the first with `confirm`."""
        self._meta = {}
        while True:
            try:
                reply = self.request(method, params, seconds)
            except Outage as outage:
                if outage.cause != "transport" or not self._untried:
                    raise
                self._link = self._next_link()
            else:
                break
        self._untried, self.capabilities = [], table_at(reply, "result", "capabilities")
        if stateless_version({"params": params}):
            self._meta = {key: value for key, value in params["_meta"].items() if key in _OUR_META}
        return reply

    def confirm(self) -> None:
        if not self._meta:
            self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def open(self, seconds: float) -> None:
        """Shake hands in healthd's own name."""
        params = {"protocolVersion": LATEST_WITH_HANDSHAKE, "capabilities": {}, "clientInfo": _WE}
        reply = self.greet("initialize", params, seconds)
        if "result" not in reply and "result" not in self.greet("server/discover", {"_meta": _OUR_META}, seconds):
            raise Outage(f"it refused the handshake ({str(reply.get('error'))[:200]})", "transport")
        self.confirm()

    def list_tools(self) -> list[Json]:
        tools: list[Json] = []
        cursor = None
        for _ in range(_MOST_PAGES):
            result = self.request("tools/list", {"cursor": cursor} if cursor else {}).get("result")
            if not isinstance(result, dict) or not isinstance(result.get("tools"), list):
                break
            tools += [tool for tool in result["tools"] if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
            if not (cursor := result.get("nextCursor")):
                break
        if hasattr(self._link, "tools"):
            self._link.tools = {tool["name"]: tool for tool in tools}
        return tools

    def request(self, method: str, params: Json, seconds: float | None = None) -> Json:
        return self.wait(self.start(method, params), seconds)

    def start(self, method: str, params: Json) -> Pending:
        pending = Pending(f"{self._prefix}{next(self._ids)}")
        self._pending[pending.id] = pending
        if self.loss:
            outage = Outage(str(self.loss), self.loss.cause, unsent=pending.id)
            outage.phrase = self.loss.phrase
            raise outage
        if self._meta and "_meta" not in params:
            params = {**params, "_meta": self._meta}
        self.send({"jsonrpc": "2.0", "id": pending.id, "method": method, "params": params})
        return pending

    def wait(self, pending: Pending, seconds: float | None = None, longest: float = 0) -> Json:
        """Past `seconds`, it waits up to `longest` for a server that shows signs of life."""
        began, seconds = time.monotonic(), seconds or self.seconds
        while not pending.done.wait(seconds):
            if self.is_waiting_for_agent():
                began = time.monotonic()
                continue
            is_alive = time.monotonic() - began < longest and (self.answers_ping() or self._link.is_busy)
            if not is_alive and not pending.done.is_set():
                self.fail(Outage(f"it gave no answer within {seconds:.3g} s"))
        self._pending.pop(pending.id, None)
        if pending.reply is None:
            raise self.loss or Outage("the connection was closed")
        return pending.reply

    def cancel(self, pending: Pending) -> None:
        """The server need not answer now. It gets a moment to, since it may be past stopping."""

        def give_up() -> None:
            pending.reply = pending.reply or error_reply(pending.id, -32600, "Cancelled")
            pending.done.set()

        self.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": pending.id}})
        threading.Timer(_CANCEL_SECONDS, give_up).start()

    def answers_ping(self) -> bool:
        """Any reply will do. It shows only that the server has not hung."""
        try:
            pending = self.start("ping", {})
        except Outage:
            return False
        pending.done.wait(min(self.seconds, _PING_SECONDS))
        self._pending.pop(pending.id, None)
        return pending.reply is not None

    def send(self, message: Json, line: bytes = b"") -> None:
        self._link.send(message, line or encode(message))

    def fail(self, outage: Outage, *, gently: bool = False) -> None:
        is_news = self.loss is None
        self.loss = self.loss or outage
        self._link.close(gently=gently)
        is_final = outage.cause != "transport" or not self._untried
        for pending in list(self._pending.values()):
            pending.done.set()
        if is_news and is_final and self._on_loss:
            self._on_loss(outage)

    def close(self) -> None:
        self._on_loss = None
        self.fail(Outage("the connection was closed"), gently=self.loss is None)

    def _next_link(self) -> Link:
        self._generation += 1
        transport, generation, self.loss = self._untried.pop(0), self._generation, None

        def on_loss(outage: Outage) -> None:
            # The link's own threads can fail before it has been stored.
            is_stored.wait(1)
            if generation == self._generation:
                self.fail(outage)

        is_stored = threading.Event()
        if self._make_link:
            self._link = self._make_link(self._hear, on_loss)
        else:
            self._link = _link(transport, self.launch, self._hear, on_loss, self.seconds, self._on_message is not None)
        is_stored.set()
        return self._link

    def _hear(self, message: Json, line: bytes) -> None:
        self.heard_at = time.monotonic()
        if "method" not in message and (pending := self._pending.get(message.get("id"))):
            pending.reply = message
            pending.done.set()
        elif self._on_message:
            self._on_message(message, line)
        elif message.get("method") == "ping":
            self.send({"jsonrpc": "2.0", "id": message.get("id"), "result": {}})
        elif "method" in message and "id" in message:
            self.send(error_reply(message["id"], -32601, "Method not found"))


def _transports(launch: Launch, *, runs_bridge: bool) -> list[str]:
    if not launch.url or (runs_bridge and launch.command):
        return ["stdio"]
    if launch.transport:
        return [launch.transport]
    try:
        return ["sse", "http"] if "sse" in urlsplit(launch.url).path.split("/") else ["http", "sse"]
    except ValueError:
        return ["http"]


def _link(transport: str, launch: Launch, on_message: OnMessage, on_loss: OnLoss, seconds: float, loud: bool) -> Link:
    if transport == "stdio":
        return StdioLink(launch, on_message, on_loss, seconds, loud=loud)
    from healthd.mcp_client.http_links import SseLink, StreamableLink

    return (SseLink if transport == "sse" else StreamableLink)(launch, on_message, on_loss, seconds)
