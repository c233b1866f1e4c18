"""The HTTP+SSE transport of 2024-11-05: one stream down, and a POST for each message up."""

import queue
import threading

from healthd.mcp_client.launch import Launch
from healthd.mcp_client.messages import Json, messages_in
from healthd.mcp_client.origin import BROKEN, Origin, refusal
from healthd.mcp_client.transport import OnLoss, OnMessage, Outage


class SseLink:
    pid: int | None = None

    def __init__(self, launch: Launch, on_message: OnMessage, on_loss: OnLoss, seconds: float) -> None:
        self._origin = Origin(launch, seconds)
        self._on_message, self._on_loss = on_message, on_loss
        self._outbox: queue.SimpleQueue[tuple[Json, bytes] | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        return bool(self._origin.unanswered)

    def send(self, message: Json, line: bytes) -> None:
        self._outbox.put((message, line))

    def close(self, *, gently: bool) -> None:
        self._outbox.put(None)
        self._origin.close()

    def _listen(self) -> None:
        origin, loss, has_endpoint = self._origin, Outage("it ended its event stream"), False
        try:
            exchange = origin.ask("GET", origin.url, {"Accept": "text/event-stream"}, None)
            try:
                if exchange.response.status != 200:
                    raise refusal(exchange.response.status)
                if not exchange.is_stream:
                    raise Outage("what answers there is not an MCP server", "transport")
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
