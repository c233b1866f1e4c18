"""Damaged transcripts."""

from collections.abc import Iterable

from healthd.checks import Check
from healthd.layouts.runtime_files import Transcripts
from healthd.model import Finding
from healthd.workspace.scope import Scope


@Check(
    "transcripts",
    "transcripts",
    applies=lambda scope: any(any(one.find()) for one in scope.inventory.declared(Transcripts)),
    interval=300,
    timeout=120,
    slow=True,
)
def check_transcripts(scope: Scope) -> Iterable[Finding]:
    """Sessions' transcripts can be resumed. Each is read once, and after that only what is appended."""
    from healthd.transcripts.findings import transcript_findings

    return transcript_findings(scope)
