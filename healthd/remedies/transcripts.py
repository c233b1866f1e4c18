"""Mend a transcript that no running session owns."""

from collections.abc import Iterator
from dataclasses import replace

from healthd.model import Finding, Proposal
from healthd.model.codes.transcripts import TRANSCRIPT_DAMAGED
from healthd.remedies import given, remedy
from healthd.transcripts.mending import Mending
from healthd.workspace.scope import Scope


@remedy(
    {"mend-transcript": "Give each whole record its own line, join their chain, and take out what cannot be sent."},
    TRANSCRIPT_DAMAGED,
)
@given(Mending)
def mend_transcript(scope: Scope, finding: Finding, mending: Mending) -> Iterator[Proposal]:
    if finding.path:
        lost, missed = " and ".join(mending.lost), " and ".join(mending.missed)
        proposal: Proposal = Proposal(
            "mend-transcript",
            f"Mend the transcript {scope.show(finding.path)}.",
            mending.expected + (f" The file loses {lost}." if lost else ""),
            prepare=lambda: replace(proposal, change=mending.mend()),
            lost=mending.lost,
            caveat=missed and f"{missed} had to go",
            why_ask="it rewrites the record of a conversation",
        )
        yield proposal
