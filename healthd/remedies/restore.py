"""A file that is gone, or holds nothing worth keeping, gets the best copy that its chain can find.

A stand-in gives way to the real file, goes when nothing needs it, and leaves nothing hidden from git.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from fallbacks.stand_ins import make_stand_in
from healthd.chains.file_chain import SOURCES, FileChain
from healthd.model import (
    MISSING,
    OTHER_DAMAGE_PATIENCE,
    Chain,
    Change,
    Damage,
    Finding,
    Proposal,
    Resource,
    Result,
    Role,
    Tag,
    evidence_in,
)
from healthd.model.codes.guard import FILE_HIDDEN
from healthd.remedies import remedy
from healthd.store import State
from healthd.workspace.excludes import UNHIDE, ExcludeBlock
from healthd.workspace.scope import Scope
from healthd.workspace.validity import may_be_blank
from healthd.workspace.verdicts import Verdict

_NAMES = {
    **{source.name: source.meaning for source in SOURCES.values()},
    Tag.OPTIONAL.value: "Restore a file that nothing requires, after it was deleted or emptied.",
    Tag.MASS_LOSS.value: "Restore one of many missing files, or a file whose folder is gone.",
    Tag.IDENTITY.value: "Only a setting: with `auto`, an agent's identity and memory files come back by themselves.",
    Tag.ROLL_BACK.value: "Replace a broken edit with a good copy.",
}
_WITHDRAW = "withdraw-stand-in"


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
    if resource is None or state is None or evidence_in(finding, Verdict) is not None:
        return
    optional = damage == Damage.DELETED or (damage == Damage.EMPTY and not resource.required and may_be_blank(resource))

    def fitted(proposal: Proposal) -> Proposal:
        if optional:
            is_wanted = damage == Damage.EMPTY or scope.comes_back_unasked(resource)
            return replace(proposal, recommended=is_wanted).tagged(Tag.OPTIONAL, "nothing requires the file")
        if damage == Damage.EMPTY and resource.traits.is_a_match and proposal.is_generic:
            return replace(proposal, recommended=False, why_ask="someone may be about to write it")
        if damage == Damage.INVALID:
            loses_state = proposal.is_generic and resource.role is Role.STATE
            return replace(proposal, recommended=not loses_state).tagged(Tag.ROLL_BACK, "it may be an edit")
        return replace(proposal, patience=OTHER_DAMAGE_PATIENCE) if damage == Damage.GARBLED else proposal

    yield map(fitted, FileChain(scope, resource, state).proposals(real_only=optional))


@remedy({_WITHDRAW: "Remove a stand-in that nothing needs."}, Damage.STAND_IN)
def replace_stand_in(scope: Scope, finding: Finding) -> Iterator[Proposal | Chain]:
    resource, state = finding.resource, finding.state
    if resource is None or state is None:
        return
    real = FileChain(scope, resource, state).proposals(real_only=True)
    if best := next(real, None):
        yield itertools.chain([best], real)
    elif not _is_needed(scope, resource, state.data):
        summary = f"Remove the stand-in {scope.show(resource.path)}, which nothing needs."
        yield Proposal(
            _WITHDRAW,
            summary,
            "There will be no file in its place.",
            Change.replace_entry(resource.path, state, MISSING),
        )


def _is_needed(scope: Scope, resource: Resource, stand_in: bytes) -> bool:
    # Earlier releases put a bare marker in the place of a file that a program parses.
    if resource.traits.is_listed and stand_in == make_stand_in("", resource.format):
        return False
    # The workspace that is in safe mode may be another scope than the file's.
    if any(one.set_aside_for and one.state is State.APPLIED for one in scope.store.journal.of(resource.path)):
        return True
    return resource.is_used_in_safe_mode if scope.switches.safe_mode else resource.required


@remedy({UNHIDE: "Let git see a real file that took a stand-in's place."}, FILE_HIDDEN)
def unhide(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    path = finding.path
    repository = scope.repository_of(path) if path else None
    if path is None or repository is None:
        return
    block, shown = ExcludeBlock(scope, repository), scope.show(path)

    def remove() -> Result:
        block.remove(path)
        return Result(f"Took {shown} out of git's excludes.")

    yield Proposal(UNHIDE, f"Take {shown} out of git's excludes.", "git will see the file again.", run=remove)
