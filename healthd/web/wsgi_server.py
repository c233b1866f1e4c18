"""waitress, on a socket that is bound already, with no thread and no tick while no client is there."""

import resource
import socket
import threading
import time
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.adjustments import Adjustments
from waitress.server import TcpWSGIServer, UnixWSGIServer

from healthd.web.sockets import BACKLOG

MAX_BODY_BYTES = 64 * 1024
_MAX_HEADER_BYTES = 32 * 1024
_MOST_CLIENTS = 500
_SILENT_CLIENT_SECONDS = 30
_DAY = 86400


class _ThreadEach:
    """With a pool, requests that wait for one slow check would hold up /healthz. The client limit bounds these."""

    def __init__(self) -> None:
        self.running: set[object] = set()

    def add_task(self, task: Any) -> None:
        self.running.add(turn := object())
        threading.Thread(target=self._service, args=(task, turn), name="request", daemon=True).start()

    def _service(self, task: Any, turn: object) -> None:
        try:
            task.service()
        finally:
            self.running.discard(turn)


class _Closing(wasyncore.dispatcher):
    is_due = False

    def writable(self) -> bool:
        return False

    def handle_read_event(self) -> None:
        self.is_due = True

    handle_close = handle_read_event


def serve(application: WSGIApplication, bound: socket.socket, closing: socket.socket, idle: float | None) -> None:
    """Until `closing` is readable, or no client has come for `idle` seconds."""
    channels: dict[int, Any] = {}
    kind: Any = UnixWSGIServer if bound.family == socket.AF_UNIX else TcpWSGIServer
    server = kind(
        application,
        channels,
        _sock=bound,
        dispatcher=(requests := _ThreadEach()),
        adj=_limits(),
        bind_socket=False,
        sockinfo=(bound.family, bound.type, bound.proto, bound.getsockname()),
    )
    end = _Closing(closing, channels)
    try:
        while not end.is_due:
            began = time.monotonic()
            seconds = _SILENT_CLIENT_SECONDS if server.active_channels else idle or _DAY
            wasyncore.poll2(seconds, channels)
            if idle and time.monotonic() - began >= idle and not server.active_channels:
                return
    finally:
        end.close()
        # The server's own `close` would also take the pipe that requests under way still write to.
        wasyncore.dispatcher.close(server)
        while requests.running:
            for channel in server.active_channels.values():
                channel.close_when_flushed |= not channel.requests
            wasyncore.poll2(0.05, channels)
        wasyncore.close_all(channels)


def _limits() -> Adjustments:
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return Adjustments(
        ident="healthd",
        backlog=BACKLOG,
        # Clients must never take the descriptors that a repair needs.
        connection_limit=min(_MOST_CLIENTS, descriptors // 2) if descriptors > 0 else _MOST_CLIENTS,
        channel_timeout=_SILENT_CLIENT_SECONDS,
        max_request_body_size=MAX_BODY_BYTES + 1,
        max_request_header_size=_MAX_HEADER_BYTES,
        # A reply never spills into a temporary file, since the disk may be full.
        outbuf_overflow=2**31,
        log_socket_errors=False,
    )
