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
from healthd.mcp_server import consent, history
from healthd.recovery.policy import Actor, Consent
from healthd.redact import mask
from healthd.triage.ledger import OUTCOMES

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# Every change has a backup, and one that loses anything of a person's asks first.
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_REPLACES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
_log = logging.getLogger(__name__)
_INSTRUCTIONS = (
    "healthd keeps this workspace's agent files working. When a config, persona, task or memory fails, call "
    "diagnose, then recover; resolve finds a usable file meanwhile. Do not repair those files by hand. "
    "healthd also keeps earlier versions of the agents' rules, instructions, skills, subagents, settings and memory, "
    "in this project and in the user's home. When the user wants one back as it was, call diff, then restore. Do not "
    "rewrite it from memory."
)
_PATH = "A file or folder, even a deleted one: relative to the project, absolute, or beginning with ~/."
_TIME = "An age such as 90m, 2h, 3d or yesterday, or ISO 8601."


@dataclass(frozen=True)
class Place:
    """Where the server was started. No argument of a tool moves it."""

    start: Path
    home: bool

    @contextlib.contextmanager
    def session(self, *, lenient: bool = False) -> Iterator[Session]:
        """A new one for each call, so that settings and the workspace's root are read afresh."""
        session = Session(self.start, home=self.home, lenient=lenient)
        with contextlib.closing(session.store.db):
            yield session

    def answer(self, work: Callable[[Session], dict[str, Any]], *, lenient: bool = False) -> CallToolResult:
        try:
            with self.session(lenient=lenient) as session:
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
    for add in (_add_reports, _add_recover, _add_diff, _add_restore, _add_lookups, _add_triage):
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


def _add_diff(server: MCPServer, place: Place) -> None:
    @server.tool(annotations=_READS)
    def diff(
        path: Annotated[str, _about(f"{_PATH} By default, all of the project and the home.")] = "",
        since: Annotated[str, _about(f"{_TIME} By default 1d. Go further back than the user's estimate.")] = "",
        version: Annotated[int, Field(ge=0, lt=2**62, description="In place of since: one of a file's versions.")] = 0,
    ) -> CallToolResult:
        """See what was changed or deleted in the agents' rules, instructions, skills, subagents, settings and memory.

        Call this first when the user says that such a file was broken or lost, or wants it back as it was. It works
        without git, for this project and for the agents' folders in the home. It does not cover source code. Each
        change has a diff, with secrets masked, and the file's latest versions with their times. `to_restore` has the
        arguments with which `restore` would take back all that is listed.
        """
        return place.answer(lambda session: history.changes(session, path, since, version), lenient=True)


def _add_restore(server: MCPServer, place: Place) -> None:
    def question(context: Context, path: str, at: str, version: int, dry_run: bool) -> consent.Shown | None:
        if dry_run or not consent.can_ask(context.client_capabilities):
            return None
        try:
            with place.session(lenient=True) as session:
                return history.Restore(session, path, at, version).question()
        except (HealthdError, OSError):
            # The restore itself meets the same error, and reports it.
            return None

    def answer(
        asked: Annotated[consent.Shown | None, Resolve(question)],
    ) -> consent.AnswerToRestore | Elicit[consent.AnswerToRestore]:
        return Elicit(asked.text, consent.AnswerToRestore) if asked else consent.AnswerToRestore()

    @server.tool(annotations=_REPLACES)
    def restore(
        asked: Annotated[consent.Shown | None, Resolve(question)],
        outcome: Annotated[ElicitationResult[consent.AnswerToRestore], Resolve(answer)],
        path: Annotated[str, _about(f"{_PATH} Name the narrowest that holds what the user wants back.")],
        at: Annotated[str, _about(f"A time before the damage. {_TIME}")] = "",
        version: Annotated[int, Field(ge=0, lt=2**62, description="In place of at: a file's version, from diff.")] = 0,
        dry_run: Annotated[bool, _about("Show what would be restored. It asks nobody, and changes nothing.")] = False,
    ) -> CallToolResult:
        """Put a file or folder of the agents' back as it was, from healthd's history. Call `diff` first.

        To take back edits, give `at` or `version`. With neither, a file gets its last good copy, and a folder gets back
        what was deleted from it. Files made since are kept, and one `healthd undo` takes the restore back.
        healthd itself shows the user the plan and asks for consent. Without that it changes nothing, and answers with a
        `command` that only the user may run.
        """

        def work(session: Session) -> dict[str, Any]:
            wanted = history.Restore(session, path, at, version)
            if asked and consent.is_given(outcome):
                return wanted.carry_out(asked)
            return wanted.rehearse() if dry_run else wanted.leave_to_the_user(was_asked=asked is not None)

        return place.answer(work, lenient=True)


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
