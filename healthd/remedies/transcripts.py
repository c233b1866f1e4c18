"""Mend a transcript that no running session owns."""

from collections.abc import Iterator
from dataclasses import replace

from healthd.model import Finding, Proposal, evidence_in
from healthd.model.codes.transcripts import TRANSCRIPT_DAMAGED
from healthd.remedies import remedy
from healthd.workspace.scope import Scope


@remedy(
    {"mend-transcript": "Give each whole record its own line, join their chain, and take out what cannot be sent."},
    TRANSCRIPT_DAMAGED,
)
def mend_transcript(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    from healthd.transcripts.mending import Mending

    if finding.path and (mending := evidence_in(finding, Mending)):
        lost, missed = " and ".join(mending.lost), " and ".join(mending.missed)
        proposal: Proposal = Proposal(
            "mend-transcript",
            f"Mend the transcript {scope.show(finding.path)}.",
            mending.expected + (f" The file will lose {lost}." if lost else ""),
            prepare=lambda: replace(proposal, change=mending.mend()),
            lost=mending.lost,
            caveat=missed and f"{missed} had to go",
            why_ask="it rewrites the record of a conversation",
        )
        yield proposal


@remedy(
    {"set-aside-transcript": "Rename a session's file of which nothing can be kept, so that its agent passes over it."},
    TRANSCRIPT_DAMAGED,
)
def set_aside_transcript(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    from healthd.transcripts.mending import SettingAside

    if finding.path and (aside := evidence_in(finding, SettingAside)):
        proposal: Proposal = Proposal(
            "set-aside-transcript",
            f"Rename {scope.show(finding.path)} to {aside.to.name}.",
            aside.expected,
            prepare=lambda: replace(proposal, change=aside.rename()),
            why_ask="it takes a file of a session away from its agent",
        )
        yield proposal
