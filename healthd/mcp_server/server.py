"""The tools and the prompts. A tool runs a use case, and answers with the JSON that its command would print."""

import contextlib
import json
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.elicitation import ElicitationResult
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from healthd import SCHEMA, __version__
from healthd.app import attempt as attempting
from healthd.app import consult as consulting
from healthd.app import diagnose as diagnosing
from healthd.app import fallback as safe_mode
from healthd.app import recover as recovering
from healthd.app import resolve as resolving
from healthd.app import triage as triaging
from healthd.app.session import Session
from healthd.errors import HealthdError, code_and_message
from healthd.integrate.own_files import ACTIONS, action_text
from healthd.layouts.integration import NO_PROMPTS
from healthd.mcp_server import consent
from healthd.recovery.policy import Actor, Consent
from healthd.redact import mask
from healthd.triage.ledger import OUTCOMES

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# Every change has a backup, and one that loses anything of a person's asks first.
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_log = logging.getLogger(__name__)
_INSTRUCTIONS = (
    "healthd keeps this workspace's agent files working. When a config, persona, task or memory fails, call "
    "diagnose, then recover; resolve finds a usable file meanwhile. Do not repair those files by hand."
)


@dataclass(frozen=True)
class Place:
    """Where the server was started. No argument of a tool moves it."""

    start: Path
    home: bool

    @contextlib.contextmanager
    def session(self) -> Iterator[Session]:
        """A new one for each call, so that settings and the workspace's root are read afresh."""
        session = Session(self.start, home=self.home)
        with contextlib.closing(session.store.db):
            yield session

    def answer(self, work: Callable[[Session], dict[str, Any]]) -> CallToolResult:
        try:
            with self.session() as session:
                return _result(work(session))
        except Exception as error:
            _log.debug("A tool failed.", exc_info=True)
            code, message = code_and_message(error)
        return _result({"error": {"code": code, "message": mask(message)}}, is_error=True)


def _result(facts: dict[str, Any], *, is_error: bool = False) -> CallToolResult:
    # A file's name need not be UTF-8, but the protocol is.
    text = json.dumps({"schema": SCHEMA, **facts}, ensure_ascii=False).encode(errors="replace").decode()
    return CallToolResult(content=[TextContent(text=text)], structured_content=json.loads(text), is_error=is_error)


def build(place: Place) -> MCPServer:
    server: MCPServer = MCPServer("healthd", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    for add in (_add_reports, _add_recover, _add_lookups, _add_triage):
        add(server, place)
    for name in () if os.environ.get(NO_PROMPTS) else ACTIONS:
        _add_prompt(server, name)
    return server


def _add_prompt(server: MCPServer, name: str) -> None:
    summary, steps = action_text(name)
    server.prompt(name, description=summary)(lambda: steps)


def _add_reports(server: MCPServer, place: Place) -> None:
    @server.tool(annotations=_READS)
    def diagnose() -> CallToolResult:
        """Check the workspace's configs, personas, memory, state and disk. Each finding lists its remedies."""
        return place.answer(lambda session: diagnosing.diagnose(session).model_dump())

    @server.tool(annotations=_WRITES)
    def fallback(off: Annotated[bool, _about("Leave safe mode.")] = False) -> CallToolResult:
        """Enter safe mode, when the user asks: each broken required file gets its last good copy or a stand-in."""
        if off:
            return place.answer(lambda session: safe_mode.leave_safe_mode(session).model_dump())
        return place.answer(lambda session: safe_mode.enter_safe_mode(session, Actor(Consent.DEFAULTS)).model_dump())


def _add_recover(server: MCPServer, place: Place) -> None:
    def questions(context: Context, dry_run: bool, only: list[str], remedy: str) -> list[consent.Shown]:
        if dry_run or not consent.can_ask(context.client_capabilities):
            return []
        try:
            with place.session() as session:
                options = recovering.RecoverOptions(only=only, remedy=remedy, is_of_a_model=True)
                return consent.questions_of(session, options)
        except (HealthdError, OSError):
            # The recovery itself meets the same error, and reports it.
            return []

    def answer(asked: Annotated[list[consent.Shown], Resolve(questions)]) -> consent.Answer | Elicit[consent.Answer]:
        return Elicit(consent.message_for(asked), consent.Answer) if asked else consent.Answer()

    @server.tool(annotations=_WRITES)
    def recover(
        asked: Annotated[list[consent.Shown], Resolve(questions)],
        outcome: Annotated[ElicitationResult[consent.Answer], Resolve(answer)],
        dry_run: Annotated[bool, _about("Show what would change, and change nothing.")] = False,
        only: Annotated[list[str], _about("Treat only these finding codes, files or folders.")] = [],  # noqa: B006
        remedy: Annotated[str, _about("Use this remedy alone, even if it is an alternative.")] = "",
    ) -> CallToolResult:
        """Make the safe repairs, each with a backup. The user is asked about the others, where the client can ask.

        What is left as needs_consent is the user's to decide: they can run `healthd recover` in a terminal.
        """

        def work(session: Session) -> dict[str, Any]:
            ask = consent.consent_from(outcome, asked)
            options = recovering.RecoverOptions(dry_run, False, only, remedy, ask, is_of_a_model=True)
            return recovering.recover(session, options).model_dump()

        return place.answer(work)


def _add_lookups(server: MCPServer, place: Place) -> None:
    @server.tool(annotations=_READS)
    def resolve(
        kind: Annotated[str, Field(json_schema_extra={"enum": list(resolving.KINDS)})],
        name: Annotated[str, _about("A file's name, or a persona's title. None for config.")] = "",
    ) -> CallToolResult:
        """Get the path of a usable file: the real one, or else the best fallback, marked as degraded."""
        return place.answer(lambda session: resolving.resolve(session, kind, name or None))

    @server.tool(annotations=_READS)
    def consult(names: Annotated[list[str], Field(min_length=1, description="Personas.")]) -> CallToolResult:
        """Load several personas, with fallbacks for those that fail, and get a protocol that fits who is there."""
        return place.answer(lambda session: consulting.consult(session, names))


def _about(description: str, choices: tuple[str, ...] = ()) -> Any:
    return Field(description=description, json_schema_extra={"enum": list(choices)} if choices else None)


def _add_triage(server: MCPServer, place: Place) -> None:
    @server.tool(annotations=_WRITES)
    def triage(
        text: Annotated[str, _about("The failed command's output.")],
        command: Annotated[str, _about("The command that failed.")] = "",
    ) -> CallToolResult:
        """Classify an error before retrying: whether to retry, change approach or escalate, and what worked before."""
        return place.answer(lambda session: triaging.triage(session, text, command or None))

    @server.tool(annotations=_WRITES)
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
