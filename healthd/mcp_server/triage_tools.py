"""The tools for an agent's own errors: triage and attempt."""

from typing import Annotated, Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult
from pydantic import Field

from healthd.app import attempt as attempting
from healthd.app import triage as triaging
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.mcp_server.calls import WRITES, Place
from healthd.triage.ledger import OUTCOMES


def _about(description: str, choices: tuple[str, ...] = ()) -> Any:
    return Field(description=description, json_schema_extra={"enum": list(choices)} if choices else None)


def add_tools(server: MCPServer, place: Place) -> None:
    @server.tool(annotations=WRITES)
    def triage(
        text: Annotated[str, _about("The failed command's output.")],
        command: Annotated[str, _about("The command that failed.")] = "",
    ) -> CallToolResult:
        """Classify an error before retrying: whether to retry, change approach or escalate, and what worked before."""
        return place.answer(lambda session: triaging.triage(session, text, command or None))

    @server.tool(annotations=WRITES)
    def attempt(
        action: Literal["record", "rate", "escalate", "audit"] = "record",
        signature: Annotated[str, _about("record, escalate: from triage. By default the latest open error.")] = "",
        error: Annotated[str, _about("record, escalate: the error's text, in place of a signature.")] = "",
        strategy: Annotated[str, _about("record: what was tried.")] = "",
        outcome: Annotated[str, _about("record: how it went.", tuple(OUTCOMES))] = "",
        command: Annotated[str, _about("record: the command that was run.")] = "",
        note: Annotated[str, _about("record: a remark. escalate: what the user has to decide.")] = "",
        files: Annotated[tuple[str, ...], _about("record, escalate: the files concerned.")] = (),
        reason: Annotated[str, _about("escalate: why.", attempting.REASONS)] = "",
        id: Annotated[int, Field(ge=0, lt=2**62, description="rate: the attempt.")] = 0,
        rating: Annotated[int, _about("rate: from 1 to 5.")] = 0,
        transcript: Annotated[str, _about("audit: the transcript's text.")] = "",
    ) -> CallToolResult:
        """Record what was tried against an error, rate an attempt, escalate to the user, or audit a transcript."""

        def work(session: Session) -> dict[str, Any]:
            named: dict[str, Any] = {"signature": signature or None, "error": error or None, "files": files}
            if action == "record":
                return attempting.record(session, strategy, outcome, command=command or None, note=note, **named)
            if action == "escalate":
                return attempting.escalate(session, reason, note, **named)
            if action == "rate":
                return attempting.rate(session, id, rating)
            if not transcript.strip():
                raise HealthdError("usage", "An audit needs the transcript's text.")
            return attempting.audit(session, transcript)

        return place.answer(work)
