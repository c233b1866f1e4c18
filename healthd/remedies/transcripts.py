"""Mend a transcript that no running session owns."""

from collections.abc import Iterator
from dataclasses import replace

from healthd.model.codes.transcripts import TRANSCRIPT_DAMAGED
from healthd.model.finding import Finding
from healthd.model.proposal import Proposal
from healthd.remedies.base import Remedy, given
from healthd.transcripts.mending import TranscriptFix
from healthd.workspace.scope import Scope


def _propose(scope: Scope, finding: Finding, fix: TranscriptFix) -> Iterator[Proposal]:
    if finding.path:
        lost = " and ".join(fix.lost)
        gain = f"The session resumes with {fix.gain}." if fix.gain else "The session resumes as it does now."
        proposal: Proposal = Proposal(
            "mend-transcript",
            f"Mend the transcript {scope.show(finding.path)}.",
            gain + (f" The file loses {lost}." if lost else ""),
            prepare=lambda: replace(proposal, change=fix.mend()),
            consent=True,
            lost=fix.lost,
            caveat=lost and f"{lost} had to go",
            why_ask="it rewrites the record of a conversation",
        )
        yield proposal


REMEDY = Remedy(
    {"mend-transcript": "Put each whole record on a line of its own, and join the chain of records."},
    (TRANSCRIPT_DAMAGED.name,),
    given(TranscriptFix, _propose),
)
