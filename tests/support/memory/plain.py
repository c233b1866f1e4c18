"""Memory servers that speak plain HTTP, with faults to order: one of notes, and a mock of self-hosted mem0."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

PROBE = 'probe = { path = "/notes" }\n'
ADD = 'add = { path = "/notes", json = { note = "{text}" } }\n'
SEARCH = 'search = { path = "/notes", query = { q = "{text}" } }\n'


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    json: Any
    headers: Any


class Notes:
    """`GET /notes?q=` and `POST /notes`. It can stop, and start again at the same port."""

    def __init__(self):
        self.notes, self.requests, self.port = [], [], 0
        self.override = lambda request: None
        """Answers instead, with (status, body) or (status, body, headers). A body may be an iterator of bytes."""
        self.stopped = threading.Event()
        self.start()

    def start(self):
        self.stopped.clear()
        self._http = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._http.memory, self.port = self, self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self._http.shutdown()
        self._http.server_close()

    close = stop

    def posts(self):
        return [request for request in self.requests if request.method == "POST"]

    def on_next_posts(self, *answers):
        """Each is a response, or a function of the request."""
        left = list(answers)

        def override(request):
            answer = left.pop(0) if left and request.method == "POST" else None
            return answer(request) if callable(answer) else answer

        self.override = override

    def answer(self, request):
        if request.path != "/notes":
            return 404, {"detail": "Not Found"}
        if request.method == "GET":
            return 200, [note for note in self.notes if request.query.get("q", [""])[0] in note]
        if not isinstance(request.json, dict) or "note" not in request.json or request.json["note"].startswith("bad"):
            return 422, {"detail": "That is no note."}
        self.notes.append(request.json["note"])
        return 201, {"id": len(self.notes)}


class Mem0(Notes):
    """The routes, statuses and shapes of `server/main.py` in mem0 2.0.18."""

    key, is_back_end_down = "m0sk_plainword", False

    def __init__(self):
        self.owners = {}
        super().__init__()

    def answer(self, request):
        route, body = (request.method, request.path), request.json
        if route not in (("GET", "/memories"), ("POST", "/memories"), ("POST", "/search")):
            return 404, {"detail": "Not Found"}
        if request.headers["X-API-Key"] != self.key:
            return 401, {"detail": "Authentication required."}
        if self.is_back_end_down:
            return 502, {"detail": "The memory database is unreachable.", "code": "datastore_unavailable"}
        owner = request.query["user_id"][0] if body is None else body.get("user_id") or body["filters"]["user_id"]
        if route == ("POST", "/memories"):
            (text,) = (one["content"] if body.get("infer") is False else "reworded" for one in body["messages"])
            self.notes.append(text)
            self.owners[text] = owner
            return 200, {"results": [{"id": f"m{len(self.notes)}", "memory": text, "event": "ADD"}]}
        rows = [{"id": f"m{at}", "memory": text, "user_id": self.owners[text]} for at, text in enumerate(self.notes, 1)]
        query = body["query"] if body else ""
        return 200, {"results": [row for row in rows if row["user_id"] == owner and query in row["memory"]]}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _serve(self):
        memory, (_, _, path, query, _) = self.server.memory, urlsplit(self.path)
        data = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, path, parse_qs(query), json.loads(data) if data else None, self.headers)
        memory.requests.append(request)
        with contextlib.suppress(OSError):
            self._respond(*(memory.override(request) or memory.answer(request)))

    def _respond(self, status, body, headers=None):
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        self.send_response(status)
        for name, value in {
            **({"Content-Length": len(data)} if isinstance(data, bytes) else {}),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        for part in [data] if isinstance(data, bytes) else data:
            self.wfile.write(part)

    do_GET = do_POST = do_PUT = do_OPTIONS = _serve
