"""Have an agent's sessions, memory and settings follow a project that has moved."""

from collections.abc import Iterable

from healthd.model import Finding, Proposal
from healthd.model.codes.moves import MOVED
from healthd.remedies import remedy
from healthd.workspace.scope import Scope

_NAME = "follow-move"


@remedy({_NAME: "Move what an agent keeps under a project's old path to its new one."}, MOVED, in_home=True)
def follow_move(scope: Scope, finding: Finding) -> Iterable[Proposal]:
    from healthd.moves.proposals import proposals_for

    return proposals_for(scope, finding, _NAME)
