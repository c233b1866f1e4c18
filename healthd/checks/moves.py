"""What agents still keep under a moved project's old path."""

import time
from collections.abc import Iterable

from healthd.checks import Check
from healthd.model import Finding
from healthd.workspace.identity import MOVED_FROM
from healthd.workspace.scope import Scope


def _applies(scope: Scope) -> bool:
    notes = scope.store.notes.on(scope.key, MOVED_FROM) if scope.is_home or scope.home else {}
    return any(note.get("rests_until", 0) < time.time() for note in notes.values())


@Check("moves", "workspace", applies=_applies, interval=300, after_change=True, slow=True)
def check_moves(scope: Scope) -> Iterable[Finding]:
    """No agent keeps a moved project's sessions, memory or settings under its old path."""
    from healthd.moves.findings import move_findings

    return move_findings(scope)
