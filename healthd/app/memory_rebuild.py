"""Bring back what a memory server has lost: salvage its file, then replay the local record."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from fallbacks import salvage
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.mcp_client.messages import Call, text_of
from healthd.mcp_client.transport import Outage
from healthd.memory import health
from healthd.memory.client import opened
from healthd.memory.delivery import deliver
from healthd.memory.dialect import Verdict
from healthd.memory.local_copy import LocalCopy
from healthd.memory.models.graph import Graph, lines_of
from healthd.memory.replay import Replayer
from healthd.memory.servers import Server, home_beside
from healthd.model import Change, Proposal
from healthd.model.report import Action
from healthd.probes.files import read_state
from healthd.recovery.actions import action_of
from healthd.recovery.writing import write
from healthd.redact import mask
from healthd.workspace.scope import Scope


@dataclass
class Rebuild:
    change: Change | None = None
    """To the server's own file."""
    lost: list[str] = field(default_factory=list)
    """Its lines that are beyond saving."""
    writes: list[Call] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def preview(scope: Scope, server: Server) -> Rebuild:
    if server.obstacle or scope.switches.safe_mode:
        raise HealthdError("not_rebuilt", f"`{server.name}` is left alone: {server.obstacle or 'safe mode is on'}.")
    state = server.state_in(scope)
    dialect, plan = state.dialect(server.target), Rebuild()
    if dialect.profile.model == "graph" and (file := server.target.file_of(dialect.profile)):
        delivered, present = LocalCopy(state, dialect).delivered(), Graph()
        assert isinstance(delivered, Graph)
        data = _salvage(file, plan, is_its_own=bool(delivered))
        if plan.change and server.fingerprint and not scope.holds(file):
            message = f"{file} is damaged, but lies outside the workspace that names it, so healthd leaves it alone."
            advice = "Put in its place what `healthd salvage --format jsonl` prints for it, and rebuild again."
            raise HealthdError("outside_workspace", f"{message} {advice}")
        present.take_in(record for _, record in lines_of(data) if record)
        plan.writes = delivered.missing_from(present)
        return plan
    try:
        with opened(server.target, state, scope.settings.memory.timeout) as client:
            client.probe()
            missing = LocalCopy(state, client.dialect).delivered().missing(client)
    except Outage as outage:
        if outage.cause == "unsupported":
            raise HealthdError("not_rebuilt", f"healthd cannot speak to `{server.name}`: {outage}.") from None
        raise HealthdError("memory_down", f"`{server.name}` is down: {outage}.") from None
    if missing is None:
        means = "working `search` request" if server.target.requests else "tool"
        raise HealthdError("not_rebuilt", f"`{server.name}` has no {means} by which to tell what it lacks.")
    plan.writes = missing
    return plan


def carry_out(session: Session, server: Server, plan: Rebuild) -> None:
    """This goes before the queue, whose writes may build on what was lost. If it is cut short, it can be run again."""
    scope = session.workspace.scope
    state, seconds = server.state_in(scope), scope.settings.memory.timeout
    try:
        with state.delivering(seconds * 2):
            if plan.change:
                owner = scope if scope.holds(plan.change.target) else home_beside(scope)
                summary = f"Salvage {plan.change.path}."
                proposal = Proposal("memory-rebuild", summary, change=plan.change, lost=tuple(plan.lost))
                plan.actions.append(action_of(write(owner, proposal)))
            with opened(server.target, state, seconds) as client:
                replayer = Replayer(state, client)
                for call in plan.writes:
                    reply = replayer.send_now(call)
                    if client.dialect.verdict(reply, call) not in (Verdict.DONE, Verdict.APPLIED):
                        plan.refused.append(mask(f"{call.tool}: {text_of(reply)[:200]}"))
                client.probe()
    except Outage as outage:
        raise HealthdError("memory_down", f"The rebuild stopped, because {outage}. Run it again.") from None
    health.note_well(state, server.target)
    deliver(scope, server)
    session.tell_daemon()


def forget(session: Session, server: Server) -> None:
    """The user emptied the server on purpose."""
    scope = session.workspace.scope
    state = server.state_in(scope)
    with state.delivering(scope.settings.memory.timeout):
        state.record_file.unlink(missing_ok=True)
    state.note(health={})
    session.tell_daemon()


def _salvage(file: Path, plan: Rebuild, *, is_its_own: bool) -> bytes:
    """Add the mending of a damaged file to the plan. Returns what the file will hold."""
    before = read_state(file)
    lines = list(lines_of(before.data))
    if all(record is not None for _, record in lines):
        return before.data
    kept: list[bytes] = []
    for line, record in lines:
        saved = [line] if record is not None else _saved_from(line)
        kept += saved
        if not saved or (record is None and len(b"".join(saved)) < len(line.strip(b"\0 \r")) - 3):
            plan.lost.append(mask(line.strip(b"\0").decode(errors="replace"))[:120] or "a line of zeros")
    # An entry can name any file. Only one that is or was a graph is healthd's to rewrite.
    if not any(record for _, record in lines_of(b"\n".join(kept))) and not is_its_own:
        raise HealthdError("not_rebuilt", f"{file} holds no entity or relation, so it is left alone.")
    plan.change = Change.write(file, before, b"\n".join(kept))
    return plan.change.after.data


def _saved_from(line: bytes) -> list[bytes]:
    with contextlib.suppress(ValueError):
        return [part for part, record in lines_of(salvage(line, "jsonl").data) if record]
    return []
