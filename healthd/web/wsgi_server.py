"""waitress, on a socket that is bound already, with no thread and no tick while no client is there."""

import logging
import resource
import socket
import time
from typing import Any
from wsgiref.types import WSGIApplication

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

    handle_read_event = handle_close


def serve(application: WSGIApplication, bound: socket.socket, stop: socket.socket, idle: float | None) -> None:
    """Until `stop` is readable, or no client has come for `idle` seconds. Requests under way are finished."""
    channels: dict[int, Any] = {}
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    server: Any = create_server(
        application,
        channels,
        sockets=[bound],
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
    own = len(channels)
    try:
        while signal in channels.values():
            clients, began = len(channels) - own, time.monotonic()
            # One for each client. In a fixed pool, requests that wait for one slow check would hold up /healthz.
            server.task_dispatcher.set_thread_count(clients)
            wasyncore.loop(_SILENT_CLIENT_SECONDS if clients else idle or _DAY, use_poll=True, map=channels, count=1)
            if idle and time.monotonic() - began >= idle and len(channels) == own:
                return
    finally:
        bound.close()
        server.task_dispatcher.shutdown(timeout=_LAST_REQUESTS_SECONDS)
        wasyncore.close_all(channels)
