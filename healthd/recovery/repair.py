"""Carry out a proposal, and say what came of it."""

import difflib
import time
from dataclasses import asdict, replace

from fallbacks.formats import decode_text
from healthd.checks.integrity.judge import Judge
from healthd.errors import HealthdError, describe
from healthd.model.change import Change, Proposal
from healthd.model.codes.files import FILE_CODES
from healthd.model.file_state import FileState, Kind
from healthd.model.finding import Finding
from healthd.model.report import Action, ChainStep, Outcome
from healthd.recovery import unattended
from healthd.recovery.apply import apply, entry_for
from healthd.recovery.planning import Plan
from healthd.recovery.swap import Overtaken
from healthd.redact import mask
from healthd.store.journal import Entry

_LONGEST_DIFFED = 2**20


def carry_out(plan: Plan, proposal: Proposal, *, by_daemon: bool = False, set_aside_for: str = "") -> Action:
    """Raises Overtaken if the file changed meanwhile, or is in use."""
    began = time.monotonic()
    action = _attempt(plan, proposal, by_daemon, set_aside_for)
    return replace(action, seconds=round(time.monotonic() - began, 4))


def _attempt(plan: Plan, proposal: Proposal, by_daemon: bool, set_aside_for: str) -> Action:
    scope, finding = plan.scope, plan.finding
    try:
        if proposal.action:
            done = mask(proposal.action())
            return replace(as_action(plan, proposal, "applied"), summary=done)
        change = proposal.change or (proposal.prepare() if proposal.prepare else None)
        if change is None:
            raise HealthdError("no_change", f"{proposal.name} has nothing to do.")
        entry = entry_for(scope, change, proposal.name, proposal.summary)
        entry.code, entry.fault, entry.by_daemon = finding.code.name, finding.message, by_daemon
        entry.lost, entry.caveat, entry.set_aside_for = list(proposal.lost), proposal.caveat, set_aside_for
        entry.steps = [{name: mask(text) for name, text in asdict(step).items()} for step in proposal.steps]
        apply(
            scope,
            change,
            entry,
            lambda: _still_holds(plan) and (not by_daemon or unattended.is_allowed(scope, finding)),
        )
    except Overtaken:
        raise
    except (HealthdError, OSError) as error:
        return as_action(plan, proposal, "failed", describe(error))
    return action_of(entry)


def as_action(plan: Plan, proposal: Proposal, outcome: Outcome, reason: str = "") -> Action:
    """For a proposal that has no journal entry."""
    path = proposal.change.path if proposal.change else plan.finding.path
    return Action(
        remedy=proposal.name,
        outcome=outcome,
        code=plan.finding.code.name,
        path=str(path) if path else None,
        lost=list(proposal.lost),
        summary=proposal.summary,
        reason=mask(reason),
        steps=[ChainStep(source=step.source, result=step.result, detail=mask(step.detail)) for step in proposal.steps],
    )


def action_of(entry: Entry) -> Action:
    return Action(
        id=str(entry.id),
        remedy=entry.remedy,
        outcome="applied",
        path=str(entry.path),
        code=entry.code,
        backup=entry.backup,
        lost=entry.lost,
        summary=entry.summary,
        steps=[ChainStep(**step) for step in entry.steps],
    )


def diff_of(change: Change) -> str:
    """With secrets masked."""
    if change.mode_only:
        return f"mode {change.before.mode or 0:o} -> {change.after.mode or 0:o}\n"
    if max(len(change.before.data), len(change.after.data)) > _LONGEST_DIFFED:
        return f"{len(change.before.data):,} bytes -> {len(change.after.data):,} bytes\n"
    name = str(change.path)
    return "".join(difflib.unified_diff(_lines(change.before), _lines(change.after), name, name))


def _lines(state: FileState) -> list[str]:
    text = f"(a link to {state.link})" if state.kind is Kind.LINK else mask(decode_text(state.data))
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []


def _still_holds(plan: Plan) -> bool:
    """Another process may have repaired the file, or undone a repair, since it was diagnosed."""
    finding = plan.finding
    if finding.resource is None or finding.code not in FILE_CODES.values():
        return True
    again = Judge(plan.scope).judge([finding.resource]).get(str(finding.resource.path), [])
    return any(_same(finding, other) for other in again)


def _same(one: Finding, other: Finding) -> bool:
    return (one.code, one.intent) == (other.code, other.intent)
