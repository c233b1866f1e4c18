"""A file that is gone, or holds nothing worth keeping, gets the best copy that its chain can find."""

from collections.abc import Iterator
from dataclasses import replace

from healthd.chains.file_chain import SOURCES, FileChain
from healthd.model.change import OTHER_DAMAGE_PATIENCE
from healthd.model.codes.files import Damage
from healthd.model.finding import Finding
from healthd.model.proposal import Chain, Proposal, Tag
from healthd.remedies import remedy
from healthd.workspace.scope import Scope
from healthd.workspace.validity import may_be_blank

_NAMES = {
    **{source.name: source.meaning for source in SOURCES.values()},
    Tag.OPTIONAL.value: "Restore a file that nothing requires, after it was deleted or emptied.",
    Tag.MASS_LOSS.value: "Restore one of many missing files, or a file whose folder is gone.",
    Tag.ROLL_BACK.value: "Replace a broken edit with a good copy.",
}


@remedy(
    _NAMES,
    Damage.MISSING,
    Damage.DELETED,
    Damage.EMPTY,
    Damage.ZEROED,
    Damage.TRUNCATED,
    Damage.GARBLED,
    Damage.INVALID,
)
def restore(scope: Scope, finding: Finding) -> Iterator[Chain]:
    resource, state, damage = finding.resource, finding.state, finding.code.kind
    if resource is None or state is None:
        return
    optional = damage == Damage.DELETED or (damage == Damage.EMPTY and not resource.required and may_be_blank(resource))

    def fitted(proposal: Proposal) -> Proposal:
        if optional:
            return replace(proposal, recommended=damage == Damage.EMPTY).tagged(
                Tag.OPTIONAL, "nothing requires the file"
            )
        if damage == Damage.INVALID:
            return proposal.tagged(Tag.ROLL_BACK, "it may be an edit")
        return replace(proposal, patience=OTHER_DAMAGE_PATIENCE) if damage == Damage.GARBLED else proposal

    yield map(fitted, FileChain(scope, resource, state).proposals(real_only=optional))
