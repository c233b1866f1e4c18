"""Damaged transcripts."""

import os
from collections.abc import Iterable

from healthd.checks.base import Check
from healthd.layouts.runtime_files import Transcripts
from healthd.model.finding import Finding
from healthd.workspace.scope import Scope


def _run(scope: Scope) -> Iterable[Finding]:
    from healthd.transcripts.findings import transcript_findings

    return transcript_findings(scope)


CHECK = Check(
    "transcripts",
    "transcripts",
    "Sessions' transcripts can be resumed. Each is read once, and after that only what is appended.",
    _run,
    applies=lambda scope: any(os.path.isdir(one.folder) for one in scope.inventory.declared(Transcripts)),
    interval=300,
    timeout=120,
    slow=True,
)
