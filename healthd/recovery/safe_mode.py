"""Safe mode: whatever keeps the agent from starting gets a good copy or a stand-in, at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from healthd.chains.file_chain import FileChain
from healthd.errors import HealthdError
from healthd.model import Damage, Finding, Intent, Proposal, Tag
from healthd.model.codes.files import BROKEN, MAY_BE_EDITS
from healthd.model.report import Action
from healthd.recovery.actions import action_of
from healthd.recovery.mass_loss import MassLoss
from healthd.recovery.planning import Plan
from healthd.recovery.undo import undo
from healthd.store import State
from healthd.workspace.scope import Scope


def plans_to_start(scope: Scope, findings: Sequence[Finding]) -> Iterator[Plan]:
    mass_loss = MassLoss(scope, findings)
    for finding in findings:
        resource, state = finding.resource, finding.state
        if resource is None or state is None or finding.code.kind not in BROKEN - {Damage.NOT_A_FILE}:
            continue
        if resource.is_used_in_safe_mode or resource.traits.blocks_start:
            plan, chain = Plan(scope, finding), FileChain(scope, resource, state, for_safe_mode=True)
            # Safe mode asks no questions, so it passes over what has to be asked.
            plan.add_first_allowed(
                _tagged(mass_loss, finding, one) for one in chain.proposals(also=chain.why_untrusted)
            )
            yield plan


def would_help(plan: Plan) -> bool:
    """Whether safe mode would put something in the place of this finding's file."""
    if plan.safe_mode_helps is None:
        try:
            plan.safe_mode_helps = any(one.proposals for one in plans_to_start(plan.scope, [plan.finding]))
        except (OSError, HealthdError):
            plan.safe_mode_helps = False
    return plan.safe_mode_helps


def _tagged(mass_loss: MassLoss, finding: Finding, proposal: Proposal) -> Proposal:
    """So that the settings for a roll-back or a mass loss hold here too. Reports name the source."""
    is_an_edit = finding.code.kind in MAY_BE_EDITS
    tagged = (
        proposal.tagged(Tag.ROLL_BACK, "it sets an edit aside") if is_an_edit else mass_loss.tagged(finding, proposal)
    )
    return replace(tagged, label=proposal.name)


def is_set_aside(finding: Finding, proposal: Proposal) -> bool:
    """What a person may have meant is put back when safe mode ends. So is a file that only it gives a stand-in."""
    resource = finding.resource
    is_spare = proposal.is_generic and resource is not None and not (resource.required or resource.traits.blocks_start)
    return finding.code.kind in MAY_BE_EDITS or finding.intent is Intent.GIT or is_spare


def put_back_edits(scope: Scope, workspace: str) -> Iterator[Action]:
    for entry in scope.store.journal.in_scope(scope.key):
        if entry.set_aside_for != workspace or entry.state is not State.APPLIED:
            continue
        try:
            yield action_of(undo(scope, entry, name="put-back"))
        except HealthdError as error:
            if error.code == "edited_since":
                entry.set_aside_for = ""
                scope.store.journal.save(entry)
            yield Action(
                remedy="put-back",
                outcome="failed",
                path=str(entry.path),
                backup=entry.backup,
                summary=f"Put back the edit to {scope.show(entry.path)} that safe mode set aside.",
                reason="The file has been edited since." if error.code == "edited_since" else str(error),
            )
