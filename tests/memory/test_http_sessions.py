import json
import sys
import time

import pytest

from healthd import assets
from tests.support.memory.openmemory import Handler
from tests.support.memory.rig import Raw, queue_of
from tests.support.world import wait_for

TOOLS = {"add_note": "text", "search_notes": "query"}


class Sessions(Handler):
    """Only the latest session is valid, until the test ends it."""

    def do_POST(self):
        memory, message = self.server.memory, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if message["method"] == "initialize":
            memory.session = str(len(memory.calls))
        elif self.headers["Mcp-Session-Id"] != memory.session:
            error = {"code": -32001, "message": "Session not found"}
            self._send(memory.status, json.dumps({"jsonrpc": "2.0", "id": message.get("id"), "error": error}).encode())
            return
        reply = json.dumps(memory.answer(message)).encode() if "id" in message else b""
        self._send(200 if reply else 202, reply, **{"Mcp-Session-Id": memory.session})

    def do_DELETE(self):
        self._send(200)


@pytest.mark.parametrize("status", [404, 400])
def test_an_expired_session_is_renewed_though_the_refusal_echoes_the_id(world, scripted, status):
    server = scripted(TOOLS, lambda tool, **_: "Saved" if tool == "add_note" else "a hit", Sessions)
    agent = Raw(world, "--url", server.address)
    server.session, server.status = None, status
    assert not agent.call("add_note", {"text": "x"}).get("isError")
    wait_for(lambda: "add_note" in server.calls and not queue_of(world), "the write")
    server.session = None
    wait_for(lambda: agent.call("search_notes", {"query": "x"})["text"] == "a hit", "a new session")
    assert server.calls.count("add_note") == 1


def test_it_is_renewed_without_healthd_too(world, scripted):
    server = scripted(TOOLS, lambda *_, **__: "Saved", Sessions)
    agent = Raw(world, command=[sys.executable, assets.DATA / "memory_direct.py", server.address])
    server.session, server.status = None, 404
    assert agent.call("add_note", {"text": "x"})["text"] == "Saved"


class Polled(Handler):
    """It ends a call's stream at once, and answers when the client has come back twice."""

    def _stream(self, events):
        self.server.memory.visits.append(time.monotonic())
        self._send(200, events, **{"Content-Type": "text/event-stream"})

    def do_POST(self):
        memory, message = self.server.memory, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = json.dumps(memory.answer(message)).encode() if "id" in message else b""
        if message["method"] != "tools/call":
            self._send(200 if reply else 202, reply)
            return
        memory.due = [memory.event, b"data: %s\n\n" % reply]
        self._stream(memory.opening)

    def do_GET(self):
        self._stream(self.server.memory.due.pop(0)) if self.headers["Last-Event-ID"] == "1" else self._send(405)


@pytest.mark.parametrize(
    ("opening", "event", "pause"),
    [
        (b"id: 1\nretry: 300\ndata:\n\n", b"id: 1\n\n", 0.3),
        (b"id: 1\r\n\r\nretry:300\r\n", b": nothing yet\n\n", 0.3),
        (b"retry: 0\n\nid: 1\n\n", b"retry: soon\nid: 1\n\n", 0.1),
    ],
)
def test_a_stream_is_taken_up_again_no_sooner_than_it_asks(world, scripted, opening, event, pause):
    server = scripted(TOOLS, lambda *_, **__: "a hit", Polled)
    server.visits, server.opening, server.event = [], opening, event
    assert Raw(world, "--url", server.address).call("search_notes", {"query": "x"})["text"] == "a hit"
    first, second, third = server.visits
    assert min(second - first, third - second) >= pause
