"""A file that is gone, or holds nothing worth keeping, gets the best copy that its chain can find."""

from collections.abc import Iterator

from healthd.model.change import OTHER_DAMAGE_PATIENCE, Proposal
from healthd.model.codes.files import Damage
from healthd.model.finding import Finding
from healthd.remedies.base.chains import WAYS, FileChain
from healthd.remedies.base.remedy import Remedy
from healthd.workspace.scope import Scope
from healthd.workspace.validity import may_be_blank

_NAMES = {
    **{way.name: way.meaning for way in WAYS.values()},
    "restore-optional": "Restore a file that nothing requires, after it was deleted or emptied.",
    "restore-many": "Restore one of many missing files, or a file whose folder is gone.",
    "roll-back": "Replace a broken edit with a good copy.",
}


def _propose(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    resource, state, damage = finding.resource, finding.state, finding.code.kind
    if resource is None or state is None:
        return
    optional = damage == Damage.DELETED or (damage == Damage.EMPTY and not resource.required and may_be_blank(resource))
    chain = FileChain(scope, resource, state)
    if proposal := chain.proposal(chain.run(real_only=optional)):
        if optional:
            proposal.name, proposal.consent, proposal.why_ask = (
                "restore-optional",
                True,
                "nothing requires the file",
            )
            proposal.recommended = damage == Damage.EMPTY
        elif damage == Damage.INVALID:
            proposal.name, proposal.consent, proposal.why_ask = "roll-back", True, "it may be an edit"
        elif damage == Damage.GARBLED:
            proposal.patience = OTHER_DAMAGE_PATIENCE
        yield proposal


_TREATS = (
    Damage.MISSING,
    Damage.DELETED,
    Damage.EMPTY,
    Damage.ZEROED,
    Damage.TRUNCATED,
    Damage.GARBLED,
    Damage.INVALID,
)
REMEDY = Remedy(_NAMES, _TREATS, _propose)
