"""A key that an agent refuses or ignores is corrected alone, on consent. The rest of the edit stays."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from healthd.chains.file_chain import FileChain
from healthd.model import OTHER_DAMAGE_PATIENCE, Chain, Change, Damage, FileState, Finding, Proposal, Resource, Tag
from healthd.model.codes.files import IGNORED_KEY
from healthd.remedies import given, remedy
from healthd.workspace.losses import some
from healthd.workspace.scope import Scope
from healthd.workspace.verdicts import Verdict

if TYPE_CHECKING:
    from healthd.chains.corrections import Corrected

CORRECT, REMOVE = "correct-key", "remove-key"
_NAMES = {
    CORRECT: "Give a key that an agent refuses its one plain reading, or put it back as it was.",
    REMOVE: "Take out a key that an agent refuses, where nothing says what it should be.",
}


@remedy(_NAMES, Damage.INVALID, IGNORED_KEY)
@given(Verdict)
def correct_keys(scope: Scope, finding: Finding, verdict: Verdict) -> Iterator[Proposal | Chain]:
    from healthd.chains.corrections import Corrections

    resource, state = finding.resource, finding.state
    if resource is None or state is None:
        return
    corrections = Corrections(scope, resource, state, verdict.complaints)
    if founded := corrections.founded():
        yield _proposal(scope, resource, state, CORRECT, founded)
    if verdict.refusals:
        if (complete := corrections.complete()) and complete != founded:
            yield replace(_proposal(scope, resource, state, REMOVE, complete), recommended=False, fidelity=8)
        copies = FileChain(scope, resource, state).proposals(real_only=True)
        yield (_rolling_back(one, recommended=not founded) for one in copies)


def _proposal(scope: Scope, resource: Resource, state: FileState, name: str, corrected: "Corrected") -> Proposal:
    lost = [edit.lost for edit in corrected.edits if edit.lost]
    return Proposal(
        name,
        f"In {scope.show(resource.path)}, {some([edit.how for edit in corrected.edits])}.",
        "The rest of the file will not change.",
        Change.write(resource.path, state, corrected.data),
        why_ask="it changes what you wrote",
        patience=OTHER_DAMAGE_PATIENCE,
        lost=tuple(lost),
        caveat=f"this was lost: {some(lost)}" if not all(edit.is_slight for edit in corrected.edits) else "",
    )


def _rolling_back(proposal: Proposal, *, recommended: bool) -> Proposal:
    lost = proposal.lost or ("whatever changed since that copy",)
    caveat = proposal.caveat or "whatever changed since its last good copy was lost"
    fitted = replace(proposal, recommended=recommended, patience=OTHER_DAMAGE_PATIENCE, lost=lost, caveat=caveat)
    return fitted.tagged(Tag.ROLL_BACK, "it discards an edit")
