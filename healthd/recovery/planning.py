"""What could be done about each finding, and what the policy says of it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from healthd.errors import describe
from healthd.learning.ranking import rank
from healthd.model import Finding, Proposal
from healthd.recovery.mass_loss import MassLoss
from healthd.recovery.policy import REPORT, Consent, Decision, Verdict, decide
from healthd.remedies import all_remedies
from healthd.remedies.retention import keeping_retention
from healthd.workspace.scope import Scope

_log = logging.getLogger(__name__)


@dataclass
class Plan:
    scope: Scope
    finding: Finding
    proposals: list[Proposal] = field(default_factory=list)
    """The recommended first, and among those the truest to the original."""
    decisions: dict[Proposal, Decision] = field(default_factory=dict)
    """What the policy says of each with no consent given, and of those that it refuses."""
    failure: str = ""
    """Why a remedy could not be worked out."""
    safe_mode_helps: bool | None = None
    """None until a report has asked."""

    @property
    def recommended(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if proposal.recommended]

    @property
    def refused(self) -> list[Proposal]:
        return [proposal for proposal, decision in self.decisions.items() if decision.verdict is Verdict.REFUSE]

    @property
    def obstacle(self) -> str:
        """Why a remedy is missing from the proposals."""
        return self.failure or " ".join(dict.fromkeys(self.decisions[proposal].why for proposal in self.refused))

    def asks(self, proposal: Proposal) -> bool:
        return self.decisions[proposal].verdict is Verdict.ASK

    def add_first_allowed(self, chain: Iterable[Proposal]) -> None:
        """The rest of the chain is never worked out."""
        for proposal in (keeping_retention(self.scope, one) for one in chain):
            decision = decide(self.scope, proposal, REPORT, self.finding)
            if decision.needs is Consent.EXPLICIT:
                proposal = replace(proposal, recommended=False)
            self.decisions[proposal] = decision
            if decision.verdict is not Verdict.REFUSE:
                self.proposals.append(proposal)
                return

    def stop_recommending(self, proposal: Proposal) -> None:
        demoted = replace(proposal, recommended=False)
        self.decisions[demoted] = self.decisions[proposal]
        self.proposals = [*(one for one in self.proposals if one is not proposal), demoted]


def make_plans(
    scope: Scope, findings: Sequence[Finding], among: Sequence[Finding] | None = None, remedy: str = ""
) -> list[Plan]:
    """`among` is all of the scope's findings, where `findings` are only some. `remedy` leaves out all others."""
    mass_loss = MassLoss(scope, findings if among is None else among)
    return [_plan(scope, finding, mass_loss, lambda one: not remedy or remedy in one.names) for finding in findings]


def _plan(scope: Scope, finding: Finding, mass_loss: MassLoss, is_wanted: Callable[[Proposal], bool]) -> Plan:
    plan = Plan(scope, finding)
    for remedy in all_remedies():
        if remedy.in_home and scope.home and remedy.is_for(finding):
            plan.scope = scope.home
        try:
            for proposed in remedy.propose(scope, finding) if remedy.is_for(finding) else ():
                chain = [proposed] if isinstance(proposed, Proposal) else proposed
                plan.add_first_allowed(filter(is_wanted, (mass_loss.tagged(finding, one) for one in chain)))
        except Exception as error:
            _log.debug("A remedy for %s failed.", finding.code.name, exc_info=True)
            plan.failure = f"A remedy could not be worked out: {describe(error).rstrip('.')}."
    _order(plan)
    return plan


def _order(plan: Plan) -> None:
    """Learning breaks ties in fidelity, and nothing else."""
    proposals = plan.proposals
    if len({proposal.fidelity for proposal in proposals}) < len(proposals):
        learned = rank(plan.scope.store, plan.finding.code.name, [proposal.label for proposal in proposals])
        proposals.sort(key=lambda proposal: learned.index(proposal.label))
    proposals.sort(key=lambda proposal: (not proposal.recommended, proposal.fidelity))
