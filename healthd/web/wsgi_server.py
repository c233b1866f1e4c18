"""waitress, on a socket that is bound already, with no thread and no tick while no client is there.

`wasyncore` is waitress's copy of `asyncore`, and is used as that is documented. `set_thread_count` is not documented,
so waitress is pinned: it has no other way to grow its pool of threads, or to end them.
"""

import contextlib
import logging
import resource
import socket
import threading
import time
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress import wasyncore
from waitress.server import create_server

from healthd.web.sockets import BACKLOG

_MAX_BODY_BYTES = 64 * 1024
_MAX_HEADER_BYTES = 32 * 1024
_MOST_CLIENTS = 500
_SILENT_CLIENT_SECONDS = 30
_LAST_REQUESTS_SECONDS = 600
_DAY = 86400

# It would warn of every request that comes before its thread has started.
logging.getLogger("waitress.queue").setLevel(logging.ERROR)


class _StopSignal(wasyncore.dispatcher):
    """Wakes the loop, and leaves its map, when the other end of its socket is closed."""

    def writable(self) -> bool:
        return False

    def handle_close(self) -> None:
        self.close()

    handle_read = handle_close


class _ListeningSocket(socket.socket):
    """Keeps its clients' sockets, since waitress does not give them out."""

    def __init__(self, bound: socket.socket) -> None:
        super().__init__(fileno=bound.detach())
        self._accepted: list[socket.socket] = []

    def accept(self) -> tuple[socket.socket, Any]:
        client, address = super().accept()
        self._accepted = [*self.clients(), client]
        return client, address

    def clients(self) -> list[socket.socket]:
        return [client for client in self._accepted if client.fileno() >= 0]


def serve(application: WSGIApplication, bound: socket.socket, stop: socket.socket, idle: float | None) -> None:
    """Until `stop` is readable, or no client has come for `idle` seconds. Requests under way are finished."""
    channels: dict[int, Any] = {}
    listening = _ListeningSocket(bound)
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    busy: set[int] = set()
    fitting, refusals = threading.Lock(), list[RuntimeError]()

    def fit_pool() -> None:
        """A thread for each request, and a spare. In a fixed pool, requests for a slow check would hold up /healthz."""
        try:
            with fitting:
                server.task_dispatcher.set_thread_count(len(busy) + bool(listening.clients()))
        except RuntimeError as refusal:
            # waitress still counts the thread that did not start, so only a new server will do.
            refusals.append(refusal)

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        busy.add(threading.get_ident())
        try:
            fit_pool()
            return application(environ, start_response)
        finally:
            busy.remove(threading.get_ident())

    server: Any = create_server(
        answer,
        channels,
        sockets=[listening],
        threads=0,
        ident="healthd",
        backlog=BACKLOG,
        # Clients must never take the descriptors that a repair needs.
        connection_limit=min(_MOST_CLIENTS, descriptors // 2) if descriptors > 0 else _MOST_CLIENTS,
        channel_timeout=_SILENT_CLIENT_SECONDS,
        max_request_body_size=_MAX_BODY_BYTES + 1,
        max_request_header_size=_MAX_HEADER_BYTES,
        # A reply never spills into a temporary file, since the disk may be full.
        outbuf_overflow=2**31,
        log_socket_errors=False,
    )
    signal = _StopSignal(stop, channels)

    def handle_events() -> None:
        fit_pool()
        if refusals:
            raise refusals[0]
        seconds = _SILENT_CLIENT_SECONDS if listening.clients() else idle or _DAY
        wasyncore.loop(seconds, use_poll=True, map=channels, count=1)

    try:
        while signal in channels.values():
            began = time.monotonic()
            handle_events()
            if idle and time.monotonic() - began >= idle and not listening.clients():
                return
        # The server's own `close` would also take the pipe that requests under way still write to.
        wasyncore.dispatcher.close(server)
        for client in listening.clients():
            # Its input ends here, so waitress closes it once its request, if it has one, is answered.
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RD)
        deadline = time.monotonic() + _LAST_REQUESTS_SECONDS
        while listening.clients() and time.monotonic() < deadline:
            handle_events()
    finally:
        server.task_dispatcher.set_thread_count(0)
        for channel in list(channels.values()):
            channel.close()
