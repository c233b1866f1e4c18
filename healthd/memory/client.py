"""Calls to one memory server, with the replies judged by its dialect."""

import contextlib
import re
from collections.abc import Iterator

from healthd.mcp_client.client import Connection, Pending
from healthd.mcp_client.messages import Call, Json, text_of
from healthd.mcp_client.transport import NoHttp, Outage
from healthd.memory.dialect import Dialect, Hit, Verdict
from healthd.memory.profiles import Purpose
from healthd.memory.state import ServerState
from healthd.memory.target import Target
from healthd.system.deadline import Attempt

_START_FACTOR, _WRITE_FACTOR = 1.5, 12
"""How many timeouts a server may take to start, and over a write while it shows signs of life."""
_OF_CREDENTIALS = re.compile(r"(?i)\b(401|403|unauthori[sz]ed|forbidden|api.key|authentication)\b")
_OF_A_FAILED_REQUEST = re.compile(r"the connection broke|it answered HTTP (500|303)")
_GET_SECONDS = 2.0
_OF_ARGUMENTS = re.compile(r"(?i)validation|invalid (argument|param)|required")


class Client:
    def __init__(self, target: Target, connection: Connection, dialect: Dialect) -> None:
        self.target, self.connection, self.dialect = target, connection, dialect

    def start(self, call: Call, params: Json | None = None) -> Pending:
        """`params` are the agent's own for this call, which go to the server as they are."""
        return self.connection.start("tools/call", params or {"name": call.tool, "arguments": call.arguments})

    def call(self, call: Call) -> Json:
        return self.connection.wait(self.start(call))

    def await_write(self, pending: Pending, timeouts: float = 1) -> Json:
        seconds = self.connection.seconds
        return self.connection.wait(pending, seconds * timeouts, seconds * _WRITE_FACTOR)

    def read(self, call: Call) -> Json:
        """Raises Outage unless the read succeeds."""
        reply = self.call(call)
        if self.dialect.verdict(reply) is not Verdict.DONE:
            raise failure(reply)
        return reply

    def search(self, call: Call) -> list[Hit]:
        """Raises Outage unless the search succeeds."""
        return self.dialect.hits(self.read(call))

    def look_up(self, purpose: Purpose, text: str = "", beside: Call | None = None) -> list[Hit] | None:
        """Read in the store that the write `beside` names. None if there is no tool for it, or it is refused."""
        call = self.dialect.call_to(purpose, text)
        if call and beside:
            call = self.dialect.in_scope_of(call, beside)
        if call is None:
            return None
        reply = self.call(call)
        verdict = self.dialect.verdict(reply)
        if verdict is Verdict.RETRY:
            raise failure(reply)
        return self.dialect.hits(reply) if verdict is Verdict.DONE else None

    def probe(self) -> list[Hit] | None:
        """A real read. None where the server has no read that healthd knows how to call. Raises Outage."""
        if (call := self.dialect.call_to("probe")) is None:
            return None
        reply = self.call(call)
        verdict = self.dialect.verdict(reply)
        if verdict is Verdict.DONE:
            return self.dialect.hits(reply)
        is_a_guess = "probe" not in self.dialect.profile.calls
        if is_a_guess and (verdict is Verdict.PERMANENT or _OF_ARGUMENTS.search(text_of(reply))):
            return None
        raise failure(reply)


def failure(reply: Json) -> Outage:
    said = " ".join(text_of(reply).split())[:200]
    return Outage(f"it answers with an error ({said})", "credentials" if _OF_CREDENTIALS.search(said) else "down")


@contextlib.contextmanager
def opened(target: Target, state: ServerState, seconds: float, start_seconds: float = 0) -> Iterator[Client]:
    """A connection in healthd's own name. Raises Outage."""
    try:
        with contextlib.ExitStack() as stack:
            if target.requests:
                from healthd.memory.plain_http.client import PlainClient

                stack.callback((client := PlainClient(target, state, seconds)).connection.close)
                yield client
            else:
                stack.callback((connection := Connection(target, seconds)).close)
                _shake_hands(connection, target, state, start_seconds or seconds * _START_FACTOR)
                yield Client(target, connection, state.dialect(target))
    except Outage as outage:
        if outage.cause == "transport" and target.url and not state.has_spoken_to(target):
            outage.cause = "unsupported"
        outage.args = (target.scrubbed(str(outage)),)
        raise


def _shake_hands(connection: Connection, target: Target, state: ServerState, seconds: float) -> None:
    try:
        connection.open(seconds)
    except Outage as outage:
        if not target.url or state.has_spoken_to(target) or isinstance(outage, NoHttp):
            raise
        # A plain API often fails on a handshake, which has none of the fields that it expects.
        is_suspect = _OF_A_FAILED_REQUEST.match(str(outage)) and _serves_a_get(target, connection.seconds)
        if outage.cause == "transport" or is_suspect:
            detail = f" ({outage})" if "MCP" not in str(outage) else ""
            raise Outage(f"it answers HTTP, but is not an MCP server{detail}", "transport") from None
        raise
    state.note(tools=connection.list_tools())


def _serves_a_get(target: Target, seconds: float) -> bool:
    """With something other than MCP's event stream."""
    from healthd.mcp_client.origin import Origin

    with contextlib.closing(Origin(target, seconds)) as origin, contextlib.suppress(Outage, OSError):
        exchange = Attempt(lambda: origin.ask("GET", target.url, {}, None)).result(min(seconds, _GET_SECONDS))
        origin.drop(exchange)
        return (exchange.response.status < 300 or exchange.response.status == 404) and not exchange.is_stream
    return False
