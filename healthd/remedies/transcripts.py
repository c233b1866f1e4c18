"""Mend a transcript that no running session owns."""

from collections.abc import Iterator
from dataclasses import replace

from healthd.model import Finding, Proposal
from healthd.model.codes.transcripts import TRANSCRIPT_DAMAGED
from healthd.remedies import given, remedy
from healthd.transcripts.mending import Mending
from healthd.workspace.scope import Scope


@remedy(
    {"mend-transcript": "Put each whole record on a line of its own, and join the chain of records."},
    TRANSCRIPT_DAMAGED,
)
@given(Mending)
def mend_transcript(scope: Scope, finding: Finding, mending: Mending) -> Iterator[Proposal]:
    if finding.path:
        lost = " and ".join(mending.lost)
        gain = f"The session resumes with {mending.gain}." if mending.gain else "The session resumes as it does now."
        proposal: Proposal = Proposal(
            "mend-transcript",
            f"Mend the transcript {scope.show(finding.path)}.",
            gain + (f" The file loses {lost}." if lost else ""),
            prepare=lambda: replace(proposal, change=mending.mend()),
            lost=mending.lost,
            caveat=lost and f"{lost} had to go",
            why_ask="it rewrites the record of a conversation",
        )
        yield proposal
