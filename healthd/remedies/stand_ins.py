"""A stand-in gives way when the real file can be had, and goes when nothing needs it."""

import itertools
from collections.abc import Iterator

from healthd.chains.file_chain import FileChain
from healthd.model.change import Change
from healthd.model.codes.files import Damage
from healthd.model.file_state import MISSING
from healthd.model.finding import Finding
from healthd.model.proposal import Chain, Proposal
from healthd.remedies.base import Remedy
from healthd.workspace.scope import Scope

_WITHDRAW = "withdraw-stand-in"


def _propose(scope: Scope, finding: Finding) -> Iterator[Proposal | Chain]:
    resource, state = finding.resource, finding.state
    if resource is None or state is None:
        return
    real = FileChain(scope, resource, state).proposals(real_only=True)
    if best := next(real, None):
        yield itertools.chain([best], real)
    elif not resource.required:
        summary = f"Remove the stand-in {scope.show(resource.path)}, which nothing needs."
        yield Proposal(_WITHDRAW, summary, "The file is gone.", Change.replace_entry(resource.path, state, MISSING))


REMEDY = Remedy({_WITHDRAW: "Remove a stand-in that nothing needs."}, (Damage.STAND_IN,), _propose)
