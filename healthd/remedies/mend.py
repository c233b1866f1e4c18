"""A file that does not parse keeps all that is intact in it.

A slip of the hand is corrected under the name `mend`, like any other lossless correction of syntax, so that a setting
for that name covers it.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from fallbacks.chain import Candidate, Step
from fallbacks.formats import LimitError, decode_text
from fallbacks.shapes import is_cut_of
from healthd.chains.file_chain import FileChain
from healthd.model import Chain, Change, Damage, FileState, Finding, Proposal, Resource, Role, Tag
from healthd.model.change import OTHER_DAMAGE_PATIENCE
from healthd.redact import mask_about
from healthd.remedies import remedy
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in, may_be_unfinished_edit

if TYPE_CHECKING:
    from fallbacks.salvaging.vetting import Vetted

MEND, SALVAGE = "mend", "salvage"
_NAMES = {
    MEND: "Correct the syntax, changing only the offending bytes and losing nothing.",
    SALVAGE: "Keep what is intact, and fill what was destroyed from the last good copy.",
}
_LOST_SHOWN = 5


@remedy(_NAMES, Damage.SYNTAX, Damage.GARBLED)
def mend(scope: Scope, finding: Finding) -> Iterator[Proposal | Chain]:
    resource, state = finding.resource, finding.state
    if resource is None or state is None:
        return
    chain = FileChain(scope, resource, state)
    if finding.code.kind == Damage.GARBLED:
        if resource.is_program_written and (salvaged := _Damaged(scope, resource, state, chain).salvaged):
            yield salvaged
        return
    whole = chain.proposals(real_only=True, also=lambda one: None if is_cut_of(state.data, one.data) else "it differs")
    if best := next(whole, None):
        restoring: Chain = itertools.chain([best], whole)
        if best.change and may_be_unfinished_edit(resource, state.data, best.change.after.data):
            restoring = (one.tagged(Tag.ROLL_BACK, "it may be an unfinished edit") for one in restoring)
        yield restoring
        return
    damaged = _Damaged(scope, resource, state, chain)
    is_harmless = resource.traits.read_by_model and b"\0" not in state.data
    if damaged.salvaged:
        yield _not_recommended(damaged.salvaged) if is_harmless else damaged.salvaged
    replacing = map(damaged.replacing, chain.proposals())
    yield map(_not_recommended, replacing) if is_harmless else replacing


def _not_recommended(proposal: Proposal) -> Proposal:
    why = "only a model reads this file, and it reads past the slip"
    return replace(proposal, recommended=False, why_ask=why)


class _Damaged:
    """A file that is not the start of a good copy: what can be kept of it, and whether a copy would keep more."""

    def __init__(self, scope: Scope, resource: Resource, state: FileState, chain: FileChain) -> None:
        from fallbacks.salvaging.vetting import vetted

        self._resource, self._state, self._shown = resource, state, scope.show(resource.path)
        self._readings = ""
        self._is_edited = not resource.is_program_written
        self._is_left_to_a_person = self._is_in_doubt = False
        self.salvaged: Proposal | None = None
        good = chain.earlier_version()
        earlier = good.data if good else None
        try:
            found = vetted(state.data, resource.format, earlier, resource.traits.account_keys, is_cut=False)
            is_usable = found.result.recovered and not fault_in(resource, found.result.data)
        except LimitError:
            return
        self._readings = f"The slip has two readings: {found.readings}. " if found.readings else ""
        # People also edit the configs that programs write, and a slip of the hand shows that one did.
        self._is_edited |= bool(found.readings) or (found.is_by_hand and resource.role is Role.CONFIG)
        is_open = found.result.ambiguous and not (found.readings or found.is_first_document)
        self._is_left_to_a_person = self._is_edited and is_open
        self._is_in_doubt = bool(found.readings) or (self._is_edited and (found.is_cut_back or found.is_doubtful))
        if is_usable:
            self.salvaged = self._mend(found) if found.result.complete else self._salvage(found, good)

    def replacing(self, proposal: Proposal) -> Proposal:
        """The proposal of a whole copy, with what it would cost this file."""
        is_beaten = self.salvaged is not None and self.salvaged.recommended
        # A stand-in or an empty state keeps nothing, so it settles no reading, and is no answer to a person's typing.
        is_typed = self._is_edited and b"\0" not in self._state.data
        is_empty = proposal.is_generic and bool(self.salvaged or self._is_in_doubt or is_typed)
        proposal = replace(
            proposal,
            expected=self._readings + proposal.expected,
            patience=OTHER_DAMAGE_PATIENCE,
            recommended=not (is_beaten or is_empty or self._is_left_to_a_person),
            steps=(Step("salvage", "nothing"), *proposal.steps),
            lost=proposal.lost or ("whatever changed since that copy",),
            caveat=proposal.caveat or "whatever changed since its last copy was lost",
        )
        discards_an_edit = self._is_edited or not proposal.recommended
        return proposal.tagged(Tag.ROLL_BACK, "it discards an edit") if discards_an_edit else proposal

    def _mend(self, found: "Vetted") -> Proposal:
        from healthd.model.wording import as_means

        mends = _some(found.result.mends)
        return Proposal(
            MEND,
            f"Mend {self._shown} by {_some(tuple(map(as_means, found.result.mends)))}.",
            "The file will parse, and nothing will be lost.",
            Change.write(self._resource.path, self._state, found.result.data),
            patience=OTHER_DAMAGE_PATIENCE,
            steps=(Step("mend", "used", mends),),
        )

    def _salvage(self, found: "Vetted", good: Candidate | None) -> Proposal:
        result = found.result
        # Damage can make a value look like a key, and a key is named.
        lost = mask_about(result.lost, decode_text(self._state.data), self._resource.path.name)
        filled = f", and take {_some(result.from_history)} from {good.note}" if good and result.from_history else ""
        kept = "the whole document that comes first" if found.is_first_document else "what is intact"
        # Much of a person's file is too much to give for one slip that they can put right themselves.
        is_unsure = found.is_cut_back or found.is_doubtful or bool(found.readings and not found.is_first_document)
        is_drastic = self._is_edited and is_unsure
        is_worth_it = not (is_drastic or self._is_left_to_a_person) and (good is None or self._keeps_more(found, good))
        return Proposal(
            SALVAGE,
            f"Keep {kept} in {self._shown}{filled}.",
            f"The file will parse, but will lose {_some(lost)}.",
            Change.write(self._resource.path, self._state, result.data),
            recommended=is_worth_it,
            why_ask="a person edits this file, and some of it would be lost" if self._is_edited else "",
            patience=OTHER_DAMAGE_PATIENCE,
            fidelity=5,
            lost=lost,
            caveat=f"this was lost: {_some(lost)}",
            steps=(Step("mend", "nothing"), Step("salvage", "used", filled.removeprefix(", and "))),
        )

    def _keeps_more(self, found: "Vetted", good: Candidate) -> bool:
        """Whether the salvage keeps more than a roll-back. Bringing back what a person took out counts as a loss."""
        from fallbacks.salvaging.vetting import check_copy

        ours = found.verdict
        if (
            not found.is_by_hand
            and not found.is_cut_back
            and not self._is_edited
            and not any(one.path for one in ours.lost)
        ):
            return True
        if (theirs := check_copy(self._state.data, good.data, self._resource.format)) is None:
            return True
        margin = len(theirs.lost) - len(ours.lost)
        return margin + (theirs.added - ours.added if found.is_by_hand and margin >= 0 else 0) > 0


def _some(parts: tuple[str, ...]) -> str:
    more = len(parts) - _LOST_SHOWN
    return "; ".join(parts[:_LOST_SHOWN]) + (f"; and {more} more" if more > 0 else "")
