"""A report's actions: each is a proposal, or a change from the journal, with secrets masked."""

from fallbacks.formats import decode_text
from healthd.model import Change, FileState, Finding, Kind, Proposal
from healthd.model.report import Action, ChainStep, Outcome
from healthd.recovery.consent import fingerprint_of
from healthd.redact import mask, mask_alike
from healthd.store import JournalEntry

_LONGEST_DIFFED = 2**20


def as_action(finding: Finding, proposal: Proposal, outcome: Outcome, reason: str = "") -> Action:
    """For a proposal that has no journal entry."""
    path = proposal.change.path if proposal.change else finding.path
    return Action(
        remedy=proposal.label,
        outcome=outcome,
        code=finding.code.name,
        path=str(path) if path else None,
        lost=list(proposal.lost),
        summary=proposal.summary,
        reason=mask(reason),
        steps=[ChainStep(source=step.source, result=step.result, detail=mask(step.detail)) for step in proposal.steps],
        fingerprint=fingerprint_of(finding, proposal) if outcome in ("planned", "needs_consent") else None,
    )


def action_of(entry: JournalEntry) -> Action:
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
    if change.source:
        return f"rename {change.source} -> {change.path}\n"
    if change.mode_only:
        return f"mode {change.before.mode or 0:o} -> {change.after.mode or 0:o}\n"
    if max(len(change.before.data), len(change.after.data)) > _LONGEST_DIFFED:
        return f"{len(change.before.data):,} bytes -> {len(change.after.data):,} bytes\n"
    from healthd.recovery.line_diff import unified

    name = str(change.path)
    before, after = mask_alike(_text(change.before), _text(change.after), name)
    hunks = unified(_lines(before), _lines(after))
    return hunks and f"--- {name}\n+++ {name}\n{hunks}"


def _text(state: FileState) -> str:
    return f"(a link to {state.link})" if state.kind is Kind.LINK else decode_text(state.data)


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
