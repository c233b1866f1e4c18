"""A file that does not parse keeps all that is intact in it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from fallbacks.chain import Step
from fallbacks.formats import LimitError
from fallbacks.shapes import is_cut_of
from healthd.model.change import OTHER_DAMAGE_PATIENCE, Change
from healthd.model.codes.files import Damage
from healthd.model.file_state import FileState
from healthd.model.finding import Finding
from healthd.model.proposal import Chain, Proposal, Tag
from healthd.model.resource import Resource
from healthd.remedies.base.chains import FileChain
from healthd.remedies.base.remedy import Remedy
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in, may_be_unfinished_edit

_NAMES = {
    "mend": "Correct the syntax, changing only the offending bytes and losing nothing.",
    "salvage": "Keep what is intact, and fill what was destroyed from the last good copy.",
}
_LOST_SHOWN = 5


def _propose(scope: Scope, finding: Finding) -> Iterator[Proposal | Chain]:
    resource, state = finding.resource, finding.state
    if resource is None or state is None:
        return
    chain = FileChain(scope, resource, state)
    if finding.code.kind == Damage.GARBLED:
        if resource.is_program_written and (salvaged := _salvaged(scope, resource, state)):
            yield salvaged
        return
    whole = chain.proposals(real_only=True, also=lambda one: None if is_cut_of(state.data, one.data) else "it differs")
    if best := next(whole, None):
        restoring: Chain = itertools.chain([best], whole)
        if best.change and may_be_unfinished_edit(resource, state.data, best.change.after.data):
            restoring = (one.tagged(Tag.ROLL_BACK, "it may be an unfinished edit") for one in restoring)
        yield restoring
        return
    if salvaged := _salvaged(scope, resource, state):
        yield salvaged
    yield (_replacing(resource, one, beside_salvage=salvaged is not None) for one in chain.proposals())


def _replacing(resource: Resource, proposal: Proposal, *, beside_salvage: bool) -> Proposal:
    proposal = replace(
        proposal,
        patience=OTHER_DAMAGE_PATIENCE,
        recommended=not beside_salvage,
        steps=(Step("salvage", "nothing"), *proposal.steps),
        lost=proposal.lost or ("whatever changed since that copy",),
        caveat=proposal.caveat or "whatever changed since its last copy was lost",
    )
    discards_an_edit = beside_salvage or not resource.is_program_written
    return proposal.tagged(Tag.ROLL_BACK, "it discards an edit") if discards_an_edit else proposal


def _salvaged(scope: Scope, resource: Resource, state: FileState) -> Proposal | None:
    from fallbacks.salvaging import salvage

    good = FileChain(scope, resource, state).earlier_version()
    try:
        earlier, accounts = good.data if good else None, resource.traits.account_keys
        result = salvage(state.data, resource.format, earlier, never_restore=accounts)
        data = result.data
        if not result.recovered or fault_in(resource, data):
            return None
    except LimitError:
        return None
    shown = scope.show(resource.path)
    change = Change.write(resource.path, state, data)
    if result.complete:
        summary, steps = f"Mend {shown}: {_some(result.mends)}.", (Step("mend", "used", _some(result.mends)),)
        expected = "The file parses, and nothing is lost."
        return Proposal("mend", summary, expected, change, patience=OTHER_DAMAGE_PATIENCE, steps=steps)
    filled = f", and take {_some(result.from_history)} from {good.note}" if good and result.from_history else ""
    return Proposal(
        "salvage",
        f"Keep what is intact in {shown}{filled}.",
        f"The file parses. Lost: {_some(result.lost) or 'nothing that healthd knows of'}.",
        change,
        consent=not resource.is_program_written,
        recommended=not result.ambiguous or resource.is_program_written,
        why_ask="a person edits this file, and some of it would be lost",
        patience=OTHER_DAMAGE_PATIENCE,
        fidelity=5,
        lost=result.lost,
        caveat=f"this was lost: {_some(result.lost)}" if result.lost else "parts of it are from an older copy",
        steps=(Step("mend", "nothing"), Step("salvage", "used", filled.removeprefix(", and "))),
    )


def _some(parts: tuple[str, ...]) -> str:
    more = len(parts) - _LOST_SHOWN
    return "; ".join(parts[:_LOST_SHOWN]) + (f"; and {more} more" if more > 0 else "")


REMEDY = Remedy(_NAMES, (Damage.SYNTAX, Damage.GARBLED), _propose)
