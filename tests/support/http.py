"""A client for a daemon's HTTP, on its Unix socket or on a loopback port."""

import contextlib
import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlencode

from healthd.web.sockets import connect_to


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def error(self):
        return self.status, self.json["error"]["code"]


class Client:
    def __init__(self, where, token=None):
        """`where` is a state directory, or a port."""
        self._where = where
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def connect(self):
        if isinstance(self._where, int):
            connection = http.client.HTTPConnection("127.0.0.1", self._where, timeout=60)
            connection.connect()
        else:
            connection = http.client.HTTPConnection("localhost")
            connection.sock, connection.auto_open = connect_to(self._where / "healthd.sock", 60), False
        return connection

    def __call__(self, line, body=None, headers=None, over=None, **query):
        """`line` is such as "GET /diagnose"."""
        method, route = line.split()
        with contextlib.nullcontext(over) if over else contextlib.closing(self.connect()) as connection:
            target = f"{route}?{urlencode(query, errors='surrogateescape')}" if query else route
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, target, data, {**self._headers, **(headers or {})})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def answers(self):
        try:
            return self("GET /healthz").status == 200
        except OSError:
            return False

    def together(self, lines):
        """Each on a connection of its own, and all connected before any asks."""
        connected = threading.Barrier(len(lines), timeout=60)

        def ask(line):
            with contextlib.closing(self.connect()) as connection:
                connected.wait()
                return self(line, over=connection)

        with ThreadPoolExecutor(len(lines)) as pool:
            return list(pool.map(ask, lines))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
