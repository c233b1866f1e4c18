"""What could be done about each finding, and which of it needs consent."""

import collections
import contextlib
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from healthd.errors import describe
from healthd.learning.ranking import rank
from healthd.model.change import Proposal
from healthd.model.codes.files import Damage
from healthd.model.finding import Finding, Intent
from healthd.probes.files import nearest_folder
from healthd.remedies import all_remedies
from healthd.store.marks import Label
from healthd.workspace.scope import Scope

_MASS_LOSS = 8
_MASS_LOSS_IN_A_FOLDER = 4
_TOGETHER_SECONDS = 10
_WENT_ALONG = "went along"
_log = logging.getLogger(__name__)


@dataclass
class Plan:
    scope: Scope
    finding: Finding
    proposals: list[Proposal]
    """Truest to the original first."""
    obstacle: str = ""
    """Why a remedy is missing from them."""

    @property
    def recommended(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if proposal.recommended]


def make_plans(scope: Scope, findings: Sequence[Finding], among: Sequence[Finding] | None = None) -> list[Plan]:
    """`among` is all of the scope's findings, where `findings` are only some."""
    losses = _Losses(scope, findings if among is None else among)
    return [_plan(scope, finding, losses) for finding in findings]


def _plan(scope: Scope, finding: Finding, losses: "_Losses") -> Plan:
    plan = Plan(scope, finding, [])
    for remedy in all_remedies():
        try:
            proposals = list(remedy.propose(scope, finding)) if remedy.is_for(finding) else []
        except Exception as error:
            _log.debug("A remedy for %s failed.", finding.code.name, exc_info=True)
            plan.obstacle = f"A remedy could not be worked out: {describe(error).rstrip('.')}."
            continue
        for proposal in proposals:
            if proposal.change and not scope.holds(proposal.change.target):
                plan.obstacle = f"It leads to {proposal.change.target}, and healthd writes only inside the workspace."
            elif _vet(scope, finding, proposal, losses):
                plan.proposals.append(proposal)
    _order(plan)
    return plan


def _order(plan: Plan) -> None:
    """Learning breaks ties in fidelity, and nothing else."""
    proposals = plan.proposals
    if len({proposal.fidelity for proposal in proposals}) < len(proposals):
        learned = rank(plan.scope.store, plan.finding.code.name, [proposal.name for proposal in proposals])
        proposals.sort(key=lambda proposal: learned.index(proposal.name))
    proposals.sort(key=lambda proposal: (not proposal.recommended, proposal.fidelity))


def _vet(scope: Scope, finding: Finding, proposal: Proposal, losses: "_Losses") -> bool:
    """Settle whether the proposal needs consent. False if the settings forbid it."""
    chosen = scope.settings.remedies
    if chosen.get(proposal.name) == "never":
        return False
    if not proposal.consent and (why := losses.why_ask(finding)):
        proposal.name, proposal.consent, proposal.why_ask = "restore-many", True, why
    if proposal.name == "restore-optional" and finding.path in losses.went_along:
        proposal.name, proposal.recommended, proposal.why_ask = "restore-many", True, "it went with many others"
    if chosen.get(proposal.name) == "ask":
        proposal.consent, proposal.why_ask = True, proposal.why_ask or "the settings say to ask"
    elif chosen.get(proposal.name) == "auto":
        proposal.consent = False
    # No setting overrides what a person did.
    if finding.intent:
        proposal.consent, proposal.why_ask = True, finding.intent.value
        proposal.recommended &= finding.intent not in (Intent.GIT, Intent.UNDONE)
    proposal.patience = max(proposal.patience, finding.patience)
    return chosen.get(proposal.name) != "never"


class _Losses:
    """Tells one lost file from many, which a person or an installer may have removed on purpose."""

    def __init__(self, scope: Scope, findings: Sequence[Finding]) -> None:
        self._scope = scope
        about_files = [
            (finding.code.kind, finding.resource) for finding in findings if finding.resource and not finding.intent
        ]
        missing = [resource for kind, resource in about_files if kind == Damage.MISSING]
        self._missing = len(missing)
        self._in_folder = collections.Counter(resource.path.parent for resource in missing)
        self._deleted = [resource.path for kind, resource in about_files if kind == Damage.DELETED]
        self._why_many: dict[Path, str] = {}
        for folder in self._in_folder:
            # A folder that cannot be listed, or has just gone, is judged when a remedy is proposed for it.
            with contextlib.suppress(OSError):
                if why := self._why_ask_in(folder):
                    self._why_many[folder] = why
        self.went_along = self._optional_among_many()
        """Optional files that went in a mass loss. They should come back with the required ones."""

    def why_ask(self, finding: Finding) -> str:
        if finding.path is None or finding.code.kind != Damage.MISSING:
            return ""
        return self._why_many.get(finding.path.parent) or self._why_ask_in(finding.path.parent)

    def _why_ask_in(self, folder: Path) -> str:
        if not folder.is_dir():
            return "its folder is gone"
        if self._missing >= _MASS_LOSS:
            return f"{self._missing} files are missing"
        gone = self._in_folder[folder] + sum(self._went_lately(path) for path in self._deleted if path.parent == folder)
        if gone >= _MASS_LOSS_IN_A_FOLDER and gone >= len(os.listdir(folder)):
            return "half of its folder is gone"
        return ""

    def _optional_among_many(self) -> set[Path]:
        # Remembered, since it is no mass loss any more once the first files are back.
        went = cast("set[Path]", self._scope.memo.get(_WENT_ALONG, set())).intersection(self._deleted)
        for path in self._deleted if self._why_many else ():
            if (path.parent in self._why_many or not path.parent.is_dir()) and self._went_lately(path):
                went.add(path)
        self._scope.memo[_WENT_ALONG] = went
        return went

    def _went_lately(self, path: Path) -> bool:
        """Optional files count only if they went at about the time that their folder last changed."""
        mark = self._scope.store.marks.of(path).get(Label.SPARE)
        try:
            return mark is None or mark.at > os.stat(nearest_folder(path)).st_mtime - _TOGETHER_SECONDS
        except OSError:
            return True
