"""What agents still keep under a moved project's old path."""

from collections.abc import Iterable

from healthd.checks import Check
from healthd.model import Finding
from healthd.workspace.identity import MOVED_FROM
from healthd.workspace.scope import Scope


@Check(
    "moves",
    "workspace",
    applies=lambda scope: scope.home is not None and bool(scope.store.notes.on(scope.key, MOVED_FROM)),
    interval=300,
    after_change=True,
    slow=True,
)
def check_moves(scope: Scope) -> Iterable[Finding]:
    """No agent keeps a moved project's sessions, memory or settings under its old path."""
    from healthd.moves.findings import move_findings

    return move_findings(scope)
