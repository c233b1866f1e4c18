"""Calls to one server, judged by its dialect."""

import contextlib
import re
from collections.abc import Iterator

from healthd.mcp_client.client import Connection
from healthd.mcp_client.transport import Outage
from healthd.memory.dialect import Call, Dialect, Hit, Verdict, text_of
from healthd.memory.profiles import Json
from healthd.memory.state import ServerState
from healthd.memory.target import Target

START_FACTOR = 1.5
"""A server may take this many timeouts to start."""
_OF_CREDENTIALS = re.compile(r"(?i)\b(401|403|unauthori[sz]ed|forbidden|api.key|authentication)\b")
_OF_ARGUMENTS = re.compile(r"(?i)validation|invalid (argument|param)|required")


class Client:
    def __init__(self, target: Target, connection: Connection, dialect: Dialect) -> None:
        self.target, self.connection, self.dialect = target, connection, dialect

    def call(self, call: Call) -> Json:
        return self.connection.request("tools/call", {"name": call.tool, "arguments": call.arguments})

    def read(self, call: Call) -> Json:
        """Raises Outage unless the read succeeds."""
        reply = self.call(call)
        if self.dialect.verdict(reply) is not Verdict.DONE:
            raise failure(reply)
        return reply

    def look_up(self, purpose: str, text: str = "", beside: Call | None = None) -> list[Hit] | None:
        """In the store that the write `beside` names. None where there is no tool for it, or it is turned down."""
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
        """A real read. None where the server has no tool that can be read blind. Raises Outage."""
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
    """A session in healthd's own name. Raises Outage."""
    connection = Connection(target, seconds)
    try:
        connection.open(start_seconds or seconds * START_FACTOR)
        state.note(tools=connection.list_tools())
        yield Client(target, connection, state.dialect(target))
    except Outage as outage:
        outage.args = (target.scrubbed(str(outage)),)
        raise
    finally:
        connection.close()
