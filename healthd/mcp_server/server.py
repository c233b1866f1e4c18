"""The tools and the prompts."""

import os
from typing import Annotated, Any

from mcp.server.elicitation import ElicitationResult
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import CallToolResult
from pydantic import Field

from healthd import __version__
from healthd.app import consult as consulting
from healthd.app import diagnose as diagnosing
from healthd.app import fallback as safe_mode
from healthd.app import recover as recovering
from healthd.app import resolve as resolving
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.integrate.own_files import ACTIONS, action_text
from healthd.layouts.integration import NO_PROMPTS
from healthd.mcp_server import consent, triage_tools
from healthd.mcp_server.calls import READS, WRITES, Place
from healthd.recovery.policy import Actor, Consent

_INSTRUCTIONS = (
    "healthd keeps this workspace's agent files working. When a config, persona, task or memory fails, call "
    "diagnose, then recover; resolve finds a usable file meanwhile. Do not repair those files by hand."
)


def build(place: Place) -> MCPServer:
    server: MCPServer = MCPServer("healthd", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    for add in (_add_reports, _add_recover, _add_lookups, triage_tools.add_tools):
        add(server, place)
    for name in () if os.environ.get(NO_PROMPTS) else ACTIONS:
        _add_prompt(server, name)
    return server


def _add_prompt(server: MCPServer, name: str) -> None:
    summary, steps = action_text(name)
    server.prompt(name, description=summary)(lambda: steps)


def _add_reports(server: MCPServer, place: Place) -> None:
    @server.tool(annotations=READS)
    def diagnose() -> CallToolResult:
        """Check the workspace's configs, personas, memory, state and disk. Each finding lists its remedies."""
        return place.answer(lambda session: diagnosing.diagnose(session).model_dump())

    @server.tool(annotations=WRITES)
    def fallback(off: Annotated[bool, Field(description="Leave safe mode.")] = False) -> CallToolResult:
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
                return consent.questions_of(
                    session, recovering.RecoverOptions(only=only, remedy=remedy, is_of_a_model=True)
                )
        except (HealthdError, OSError):
            # The recovery itself meets the same error, and reports it.
            return []

    def answer(asked: Annotated[list[consent.Shown], Resolve(questions)]) -> consent.Answer | Elicit[consent.Answer]:
        return Elicit(consent.message_for(asked), consent.Answer) if asked else consent.Answer()

    @server.tool(annotations=WRITES)
    def recover(
        asked: Annotated[list[consent.Shown], Resolve(questions)],
        outcome: Annotated[ElicitationResult[consent.Answer], Resolve(answer)],
        dry_run: Annotated[bool, Field(description="Show what would change, and change nothing.")] = False,
        only: Annotated[list[str], Field(description="Treat only these finding codes, files or folders.")] = [],  # noqa: B006
        remedy: Annotated[str, Field(description="Use this remedy alone, even if it is an alternative.")] = "",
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
    @server.tool(annotations=READS)
    def resolve(
        kind: Annotated[str, Field(json_schema_extra={"enum": list(resolving.KINDS)})],
        name: Annotated[str, Field(description="A file's name, or a persona's title. None for config.")] = "",
    ) -> CallToolResult:
        """Get the path of a usable file: the real one, or else the best fallback, marked as degraded."""
        return place.answer(lambda session: resolving.resolve(session, kind, name or None))

    @server.tool(annotations=READS)
    def consult(names: Annotated[list[str], Field(min_length=1, description="Personas.")]) -> CallToolResult:
        """Load several personas, with fallbacks for those that fail, and get a protocol that fits who is there."""
        return place.answer(lambda session: consulting.consult(session, names))
