"""A file that does not parse keeps all that is intact in it."""

from collections.abc import Iterator

from fallbacks.chain import Step
from fallbacks.formats import LimitError
from fallbacks.shapes import is_cut_of
from healthd.model.change import OTHER_DAMAGE_PATIENCE, Change, Proposal
from healthd.model.codes.files import Damage
from healthd.model.file_state import FileState
from healthd.model.finding import Finding
from healthd.model.resource import Resource, Role
from healthd.remedies.base.chains import FileChain
from healthd.remedies.base.remedy import Remedy
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in

_NAMES = {
    "mend": "Correct the syntax, changing only the offending bytes and losing nothing.",
    "salvage": "Keep what is intact, and fill what was destroyed from the last good copy.",
}
_LOST_SHOWN = 5


def _propose(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    resource, state = finding.resource, finding.state
    if resource is None or state is None:
        return
    chain = FileChain(scope, resource, state)
    if finding.code.kind == Damage.GARBLED:
        if _is_program_written(resource) and (salvaged := _salvaged(scope, resource, state)):
            yield salvaged
        return
    whole = chain.run(real_only=True, also=lambda one: None if is_cut_of(state.data, one.data) else "it differs")
    if restoring := chain.proposal(whole):
        yield restoring
        return
    if salvaged := _salvaged(scope, resource, state):
        yield salvaged
    if replacing := chain.proposal(chain.run()):
        replacing.patience, replacing.recommended = OTHER_DAMAGE_PATIENCE, salvaged is None
        replacing.steps = (Step("salvage", "nothing"), *replacing.steps)
        replacing.lost = replacing.lost or ("whatever changed since that copy",)
        replacing.caveat = replacing.caveat or "whatever changed since its last copy was lost"
        if salvaged or not _is_program_written(resource):
            replacing.name, replacing.consent, replacing.why_ask = "roll-back", True, "it discards an edit"
        yield replacing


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
        consent=not _is_program_written(resource),
        recommended=not result.ambiguous or _is_program_written(resource),
        why_ask="a person edits this file, and some of it would be lost",
        patience=OTHER_DAMAGE_PATIENCE,
        fidelity=5,
        lost=result.lost,
        caveat=f"this was lost: {_some(result.lost)}" if result.lost else "parts of it are from an older copy",
        steps=(Step("mend", "nothing"), Step("salvage", "used", filled.removeprefix(", and "))),
    )


def _is_program_written(resource: Resource) -> bool:
    return resource.role is Role.STATE or resource.traits.program_written


def _some(parts: tuple[str, ...]) -> str:
    more = len(parts) - _LOST_SHOWN
    return "; ".join(parts[:_LOST_SHOWN]) + (f"; and {more} more" if more > 0 else "")


REMEDY = Remedy(_NAMES, (Damage.SYNTAX, Damage.GARBLED), _propose)
