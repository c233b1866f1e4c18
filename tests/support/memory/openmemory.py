"""A mock of OpenMemory's documented replies, over both HTTP transports, with faults to order."""

import contextlib
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UNAVAILABLE = "Error: Memory system is currently unavailable. Please try again later."
_OUTPUT = {"type": "object", "properties": {"result": {"type": "string"}}, "required": ["result"]}
_TOOLS = ["add_memories", "search_memory", "list_memories", "delete_memories", "delete_all_memories"]


class OpenMemory:
    def __init__(self, handler=None):
        self.tools = [{"name": name, "inputSchema": {"type": "object"}, "outputSchema": _OUTPUT} for name in _TOOLS]
        self.memories, self.requests, self.streams = {}, [], []
        self.says = ""
        """What each tool answers instead of working."""
        self.faults = []
        """For the next adds: `before` or `after` storing, the connection is cut."""
        self.redirect, self.token, self._made = "", "", 0
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), handler or Handler)
        self._http.memory = self
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, transport):
        return f"http://127.0.0.1:{self._http.server_port}/mcp/claude/{transport}/me"

    def texts(self):
        return list(self.memories.values())

    def stop(self):
        for stream in self.streams:
            stream.put(None)
        self._http.shutdown()
        self._http.server_close()

    def answer(self, message):
        params = message.get("params") or {}
        if message["method"] == "initialize":
            info = {"name": "mem0-mcp-server", "version": "1"}
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
        elif message["method"] == "tools/list":
            result = {"tools": self.tools}
        elif message["method"] == "tools/call":
            text = self.says or self._call(params["name"], **params.get("arguments", {}))
            result = {
                "content": [{"type": "text", "text": text}],
                "structuredContent": {"result": text},
                "isError": False,
            }
        else:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Method not found"}}
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def _call(self, tool, text="", query="", memory_ids=()):
        if tool == "add_memories":
            fault = self.faults.pop(0) if self.faults else ""
            self._made += 1
            if text.startswith("paused"):
                return "Error: App claude is currently paused on OpenMemory."
            if fault != "before":
                self.memories[f"m{self._made}"] = text
            if fault:
                raise ConnectionAbortedError
            return json.dumps({"results": [{"id": f"m{self._made}", "memory": text, "event": "ADD"}]})
        if tool.startswith("delete"):
            self.memories = {id: text for id, text in self.memories.items() if memory_ids and id not in memory_ids}
            return "Successfully deleted"
        found = [{"id": id, "memory": text} for id, text in self.memories.items() if query in text]
        return json.dumps(found if tool == "list_memories" else {"results": found})


class Scripted(OpenMemory):
    """Any other server: `tools` has each tool's arguments, and `reply(tool, **arguments)` gives its text."""

    def __init__(self, tools, reply, handler=None):
        super().__init__(handler)
        self.calls, self._reply = [], reply
        self.address = f"http://127.0.0.1:{self._http.server_port}/mcp"
        self.tools = [
            {"name": name, "inputSchema": {"properties": {key: {} for key in keys.split()}}, "outputSchema": _OUTPUT}
            for name, keys in tools.items()
        ]

    def _call(self, tool, **arguments):
        self.calls.append(tool)
        return self._reply(tool, **arguments)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _send(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def _is_admitted(self):
        memory = self.server.memory
        memory.requests.append(f"{self.path}\n{self.headers}")
        if memory.redirect:
            return self._send(307, Location=memory.redirect)
        return not memory.token or self.headers["Authorization"] == f"Bearer {memory.token}" or self._send(401)

    def do_GET(self):
        if not self._is_admitted():
            return
        if "/sse/" not in self.path:
            self._send(405)
            return
        self.server.memory.streams.append(stream := queue.SimpleQueue())
        session, self.close_connection = self.server.memory.streams.index(stream), True
        with contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
            self.wfile.write(b"event: endpoint\r\ndata: /mcp/messages/?session_id=%d\r\n\r\n" % session)
            for reply in iter(stream.get, None):
                self.wfile.write(b"event: message\r\ndata: %s\r\n\r\n" % json.dumps(reply).encode())

    def do_POST(self):
        memory, message = self.server.memory, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self._is_admitted():
            return
        if "/sse/" in self.path:
            self._send(405)
            return
        try:
            reply = memory.answer(message) if "id" in message else None
        except ConnectionAbortedError:
            self.close_connection = True
            return
        if reply and "session_id" in self.path:
            memory.streams[int(self.path.rpartition("=")[2])].put(reply)
            reply = None
        self._send(200 if reply else 202, json.dumps(reply).encode() if reply else b"")
