"""A linked worktree is offered a copy of each ignored file of the main one."""

from collections.abc import Iterator

from fallbacks.stand_ins import is_stand_in
from healthd.model.change import Change
from healthd.model.codes.agents import ONLY_IN_MAIN_WORKTREE
from healthd.model.file_state import MISSING, Kind
from healthd.model.finding import Finding
from healthd.model.proposal import Proposal
from healthd.model.resource import Resource
from healthd.probes.files import read_state
from healthd.remedies.base import Remedy, given
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in

_NAME = "copy-ignored"


def _propose(scope: Scope, finding: Finding, original: Resource) -> Iterator[Proposal]:
    if finding.path is None:
        return
    state = read_state(original.path, follow=False)
    if state.kind is not Kind.FILE or is_stand_in(state.data):
        return
    # A file with the hash that its installer gave is right, whatever a parser makes of it.
    if (original.digest and state.sha.startswith(original.digest)) or not fault_in(original, state.data):
        yield Proposal(
            _NAME,
            f"Copy {scope.show(finding.path)} from the main worktree.",
            "The agent has the same settings here as there.",
            Change.write(finding.path, MISSING, state.data, state),
            consent=True,
            why_ask="this worktree may be meant to go without it",
        )


REMEDY = Remedy(
    {_NAME: "Copy an ignored file from the main worktree."}, (ONLY_IN_MAIN_WORKTREE.name,), given(Resource, _propose)
)
