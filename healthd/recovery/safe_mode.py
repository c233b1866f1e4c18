"""Safe mode: whatever keeps the agent from starting gets a correction, a good copy or a stand-in, at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from healthd.chains.file_chain import FileChain
from healthd.errors import HealthdError
from healthd.model import Chain, Damage, Finding, Intent, Proposal, Resource, Role, Tag
from healthd.model.codes.files import BROKEN, MAY_BE_EDITS
from healthd.model.report import Action
from healthd.recovery.actions import action_of
from healthd.recovery.mass_loss import MassLoss
from healthd.recovery.planning import Plan, make_plans
from healthd.recovery.undo import undo
from healthd.remedies import keys
from healthd.remedies.mend import MEND, SALVAGE
from healthd.store import JournalEntry, State
from healthd.workspace.scope import Scope


def is_in_the_way(finding: Finding) -> bool:
    """Whether it is of a file that stops an agent, or that the agent drops."""
    resource = finding.resource
    if resource is None or finding.code.kind not in BROKEN:
        return False
    return resource.is_used_in_safe_mode or resource.traits.blocks_start or _is_an_agents_config(resource)


def plans_to_start(scope: Scope, findings: Sequence[Finding]) -> Iterator[Plan]:
    mass_loss = MassLoss(scope, findings)
    for finding in filter(is_in_the_way, findings):
        resource, state = finding.resource, finding.state
        if resource is None or state is None or finding.code.kind == Damage.NOT_A_FILE:
            continue
        plan, chain = Plan(scope, finding), FileChain(scope, resource, state, for_safe_mode=True)
        # Safe mode asks no questions, so it passes over what has to be asked.
        copies = (_tagged(mass_loss, finding, one) for one in chain.proposals(also=chain.why_untrusted))
        keeps_edits = _is_an_agents_config(resource) and finding.code.kind in (Damage.SYNTAX, Damage.INVALID)
        plan.add_first_allowed(_keeping_the_edit(scope, mass_loss, finding, copies) if keeps_edits else copies)
        yield plan


def _is_an_agents_config(resource: Resource) -> bool:
    return resource.role is Role.CONFIG and bool(resource.traits.acceptance or resource.traits.key_sections)


def _keeping_the_edit(scope: Scope, mass_loss: MassLoss, finding: Finding, copies: Chain) -> Chain:
    """What puts the fault right comes before a copy, and what cuts it out comes before a stand-in."""
    offered = {one.name: one for one in make_plans(scope, [finding])[0].proposals}
    yield from (offered[name] for name in (MEND, keys.CORRECT) if name in offered)
    stand_ins = []
    for copy in copies:
        if copy.is_generic:
            stand_ins.append(copy)
        else:
            yield copy
    yield from (offered[name] for name in (keys.REMOVE,) if name in offered)
    yield from (_tagged(mass_loss, finding, offered[name]) for name in (SALVAGE,) if name in offered)
    yield from stand_ins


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
    is_an_edit = finding.code.kind in MAY_BE_EDITS and proposal.name != MEND
    return is_an_edit or finding.intent is Intent.GIT or is_spare


def _forget_what_it_wrote(scope: Scope, entry: JournalEntry) -> None:
    """That was no version of the user's, and must not pass for the one from before the edit."""
    for version in scope.store.versions.of(entry.path):
        if version.sha == entry.after.fingerprint and version.at >= entry.at:
            scope.store.versions.drop(version.id, version.sha)


def put_back_edits(scope: Scope, workspace: str) -> Iterator[Action]:
    for entry in scope.store.journal.in_scope(scope.key):
        if entry.set_aside_for != workspace or entry.state is not State.APPLIED:
            continue
        try:
            yield action_of(undo(scope, entry, name="put-back"))
            _forget_what_it_wrote(scope, entry)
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
