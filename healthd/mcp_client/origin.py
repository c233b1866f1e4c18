"""HTTP requests to one origin, and never to another."""

import base64
import contextlib
import http.client
import re
import select
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from healthd.errors import describe
from healthd.mcp_client.transport import LONGEST_MESSAGE, Cause, Launch, NoHttp, Outage, is_loopback

BROKEN = (OSError, ValueError, AttributeError, http.client.HTTPException)
"""What a read can raise, also while another thread closes the connection."""
_REDIRECTS = (301, 302, 307, 308)
_MOST_REDIRECTS = 3
_LONGEST_RETRY = 86400.0
_HEADER_NAME, _HEADER_VALUE = re.compile(r"[!-9;-~]+"), re.compile(r"[^\r\n\u0100-\U0010ffff]*")
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL")


class Event(NamedTuple):
    name: str
    data: bytes
    id: str
    retry: float | None
    """How many seconds the server asks a client to wait before it reconnects."""


class Exchange(NamedTuple):
    connection: http.client.HTTPConnection
    socket: socket.socket
    response: http.client.HTTPResponse

    @property
    def is_stream(self) -> bool:
        return self.response.status == 200 and "text/event-stream" in self.response.getheader("content-type", "")

    def events(self) -> Iterator[Event]:
        name, id, data, size = "message", "", list[bytes](), 0
        while (line := self.response.readline(LONGEST_MESSAGE)) and (size := size + len(line)) < LONGEST_MESSAGE:
            field, _, value = line.rstrip(b"\r\n").partition(b":")
            value = value.removeprefix(b" ")
            if field == b"data":
                data.append(value)
            elif field == b"event":
                name = value.decode(errors="replace")
            elif field == b"id":
                id = value.decode(errors="replace")
            elif field == b"retry" and value.isdigit():
                # It counts at once, even if the stream ends before the event does.
                yield Event("retry", b"", "", min(float(value) / 1000, _LONGEST_RETRY))
            elif not line.strip():
                if data or id:
                    yield Event(name, b"\n".join(data), id, None)
                name, data, size = "message", [], 0


class Origin:
    def __init__(self, launch: Launch, seconds: float) -> None:
        self.url = launch.url
        self.is_closed = False
        self.unanswered: set[socket.socket] = set()
        self._seconds = seconds
        self._idle: list[http.client.HTTPConnection] = []
        self._in_use: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._headers = dict(launch.headers)
        if (place := _place_of(launch.url)) is None:
            raise Outage("its address is not an http or https URL", "transport")
        self._place = place
        if not all(_HEADER_NAME.fullmatch(key) and _HEADER_VALUE.fullmatch(one) for key, one in self._headers.items()):
            raise NoHttp("one of its `headers` has a character that HTTP forbids, such as a line break")
        if (parts := urlsplit(launch.url)).username:
            pair = unquote(f"{parts.username}:{parts.password or ''}")
            self._headers.setdefault("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")

    def within(self, url: str, base: str = "") -> str:
        """`url` made absolute. Raises Outage if it leads elsewhere."""
        with contextlib.suppress(ValueError):
            if _place_of(whole := urljoin(base or self.url, url)) == self._place:
                return whole
        raise Outage(f"it points to another address, {url[:200]}, which healthd does not follow")

    def ask(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, id: object = None) -> Exchange:
        """Hand the exchange to `finish` or `drop`."""
        for _ in range(_MOST_REDIRECTS):
            exchange = self.ask_once(method, url, headers, body, id)
            if exchange.response.status not in _REDIRECTS:
                return exchange
            self.drop(exchange)
            url = self.within(exchange.response.getheader("location", ""))
        raise Outage("it redirects in a loop", unsent=id)

    def finish(self, exchange: Exchange) -> bytes:
        """The rest of the body. The connection is kept for the next request."""
        body = exchange.response.read(LONGEST_MESSAGE)
        with self._lock:
            if exchange.response.isclosed() and exchange.connection.sock and not self.is_closed:
                self._in_use.discard(exchange.socket)
                self._idle.append(exchange.connection)
                return body
        self.drop(exchange)
        return body

    def drop(self, exchange: Exchange) -> None:
        self._in_use.discard(exchange.socket)
        exchange.response.close()
        exchange.connection.close()

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()
        for one in self._in_use.copy():
            interrupt(one)

    def ask_once(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, id: object) -> Exchange:
        """It follows no redirect."""
        connection = self._connection(id)
        own, parts = connection.sock, urlsplit(url)
        self._in_use.add(own)
        self.unanswered.update([own] if body else [])
        try:
            if self.is_closed:
                raise ConnectionAbortedError
            path = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), "%/:=&?~+!$,;'@()*[]")
            connection.request(method, path, body, {**self._headers, **headers})
            return Exchange(connection, own, connection.getresponse())
        except BROKEN as error:
            self._in_use.discard(own)
            connection.close()
            if type(error) is http.client.BadStatusLine:
                raise NoHttp("it answers, but not in HTTP") from None
            # The text of such an error would quote the header, and so its token.
            why = "a header has a character that HTTP forbids" if isinstance(error, ValueError) else describe(error)
            raise Outage(f"the connection broke ({why})") from None
        finally:
            self.unanswered.discard(own)

    def _connection(self, id: object) -> http.client.HTTPConnection:
        with self._lock:
            while self._idle:
                connection = self._idle.pop()
                waiting = select.poll()
                waiting.register(connection.sock, select.POLLIN)
                if not waiting.poll(0):
                    return connection
                connection.close()
        try:
            connection = self._new_connection()
            connection.connect()
        except ssl.SSLCertVerificationError as error:
            why = f"its certificate is not trusted ({error.verify_message}; SSL_CERT_FILE names those that are)"
            raise NoHttp(why, unsent=id) from None
        except BROKEN as error:
            if isinstance(error, ssl.SSLError) and error.reason in _NOT_TLS:
                raise NoHttp("it answers, but not in HTTPS", unsent=id) from None
            raise Outage(f"it cannot be reached ({describe(error)})", unsent=id) from None
        # How long an answer may take is the client's to say: it closes the link.
        connection.sock.settimeout(None)
        return connection

    def _new_connection(self) -> http.client.HTTPConnection:
        scheme, host, port = self._place
        if scheme == "http":
            return http.client.HTTPConnection(host, port, self._seconds)
        from urllib.request import getproxies, proxy_bypass

        proxy = None if is_loopback(self.url) or proxy_bypass(host) else _place_of(getproxies().get("https", ""))
        connection = http.client.HTTPSConnection(*(proxy or self._place)[1:], timeout=self._seconds)
        if proxy:
            connection.set_tunnel(host, port)
        return connection


def interrupt(one: socket.socket) -> None:
    """Wake the thread that reads it, which then closes it."""
    with contextlib.suppress(OSError):
        one.shutdown(socket.SHUT_RDWR)


def refusal(status: int, id: object = None) -> Outage:
    if status in (401, 403):
        return Outage(f"it refused the credentials (HTTP {status})", "credentials", unsent=id)
    cause: Cause = "transport" if status in (400, 404, 405, 406, 415, 501) else "down"
    return Outage(f"it answered HTTP {status}", cause, unsent=id if status < 500 else None)


def _place_of(url: str) -> tuple[str, str, int] | None:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return parts.scheme, parts.hostname, parts.port or (80 if parts.scheme == "http" else 443)
    return None
