"""Carry a call to a plain HTTP server, and bring its response back in the shape of a tool's reply."""

import contextlib
import email.utils
import threading
import time

from healthd.mcp_client.messages import Call, Json, call_in
from healthd.mcp_client.origin import BROKEN, Exchange, Origin, refusal
from healthd.mcp_client.transport import OnLoss, OnMessage, Outage
from healthd.memory.plain_http.filling import Filled, filled
from healthd.memory.target import Target

LONGEST_SEARCH_MIB = 16
_LONGEST_OTHER = 2**20
_LONGEST_URL = 65_000
_PATIENCE_AFTER_A_WRITE = 1.0
_NOT_NOW = (401, 408, 429, 503)
"""These say nothing against the request, and the server has not acted on it."""
_GATEWAY_TIMEOUT, _URL_TOO_LONG, _MISDIRECTED = 504, 414, 421
# After a write, 302 and 303 usually mean "done, now look here", and to repeat the write there would store it twice.
_MOVED, _SEE_OTHER = (301, 307, 308), (302, 303)
_MOST_REDIRECTS = 3


class PlainLink:
    pid: int | None = None
    is_busy = False

    def __init__(self, target: Target, seconds: float, on_message: OnMessage, on_loss: OnLoss) -> None:
        self._target, self._origin = target, Origin(target, seconds)
        self._on_message, self._on_loss = on_message, on_loss

    def send(self, message: Json, line: bytes) -> None:
        threading.Thread(target=self._carry, args=(message,), daemon=True).start()

    def close(self, *, gently: bool) -> None:
        self._origin.close()

    def _carry(self, message: Json) -> None:
        try:
            self._on_message({"id": message["id"], **self._reply(call_in(message), message["id"])}, b"")
        except Outage as outage:
            self._on_loss(outage)
        except BROKEN:
            self._on_loss(Outage("the connection broke"))

    def _reply(self, call: Call, id: object) -> Json:
        target, is_write = self._target, call.tool == "add"
        request = filled(target.all_requests[call.tool], target.url, target.env, call.arguments["text"])
        if len(request.url) > _LONGEST_URL:
            return as_reply(_URL_TOO_LONG, f"the text is too long for an address of {_LONGEST_URL:,} characters")
        if isinstance(exchange := self._follow(request, id, is_write=is_write), str):
            return as_reply(_MISDIRECTED, exchange)
        try:
            response = exchange.response
            if response.status in (*_NOT_NOW, _GATEWAY_TIMEOUT):
                outage = refusal(response.status)
                outage.unsent = id if response.status in _NOT_NOW else None
                outage.retry_after = _seconds_in(response.getheader("retry-after", ""))
                raise outage
            limit = LONGEST_SEARCH_MIB * 2**20 if call.tool == "search" else _LONGEST_OTHER
            data = _read_briefly(exchange, limit + 1) if is_write else _read(exchange, limit + 1)
            text = _decoded(data, response.headers.get_content_charset("utf-8"))
            if response.status >= 300:
                text = f"HTTP {response.status} {'' if text.lstrip().startswith('<') else text}".strip()
            return {**as_reply(response.status, text), "is_cut": len(data) > limit}
        finally:
            self._origin.drop(exchange)

    def _follow(self, request: Filled, id: object, *, is_write: bool) -> Exchange | str:
        """Or why its redirects lead nowhere."""
        method, url, body = request
        for _ in range(_MOST_REDIRECTS + 1):
            # A kept connection may be closed just as a write goes out, which would leave its outcome in doubt.
            usual = {"Connection": "close", "Accept": "application/json, */*;q=0.5"}
            usual |= {} if body is None else {"Content-Type": "application/json"}
            own = set(map(str.lower, self._target.headers))
            headers = {name: value for name, value in usual.items() if name.lower() not in own}
            exchange = self._origin.ask_once(method, url, headers, body, id)
            status, location = exchange.response.status, exchange.response.getheader("location")
            if not location or status not in (_MOVED if is_write else (*_MOVED, *_SEE_OTHER)):
                return exchange
            self._origin.drop(exchange)
            try:
                url = self._origin.within(location, url)
            except Outage as outage:
                return f"HTTP {status}: {outage}"
            method, body = ("GET", None) if status == 303 else (method, body)
        return "a loop of redirects"


def as_reply(status: int, text: str) -> Json:
    return {"status": status, "result": {"content": [{"type": "text", "text": text}], "isError": status >= 300}}


def _read(exchange: Exchange, most: int) -> bytes:
    data = exchange.response.read(most)
    if len(data) < most and exchange.response.length:
        raise Outage("it broke off its answer")
    return data


def _read_briefly(exchange: Exchange, most: int) -> bytes:
    """The status has told what became of the write, and a body that stalls or breaks does not undo that."""
    data, deadline = bytearray(), time.monotonic() + _PATIENCE_AFTER_A_WRITE
    with contextlib.suppress(*BROKEN):
        exchange.socket.settimeout(_PATIENCE_AFTER_A_WRITE)
        while len(data) < most and time.monotonic() < deadline and (part := exchange.response.read1(most - len(data))):
            data += part
    return bytes(data)


def _decoded(data: bytes, charset: str) -> str:
    with contextlib.suppress(LookupError, ValueError):
        return data.decode(charset).removeprefix("\ufeff")
    return data.decode(errors="replace")


def _seconds_in(retry_after: str) -> float:
    """It is a number of seconds, or a date."""
    with contextlib.suppress(ValueError, OverflowError):
        if retry_after.strip().isdecimal():
            return float(retry_after)
        return max(0.0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0
