"""Repair, recheck and report."""

import contextlib
import fnmatch
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from healthd.app.guard import Guard
from healthd.app.session import Session
from healthd.app.upkeep import tidy_if_due
from healthd.errors import HealthdError
from healthd.model.change import Proposal
from healthd.model.codes import all_codes
from healthd.model.finding import Finding
from healthd.model.report import Action, Report
from healthd.model.resource import Role
from healthd.probes.files import is_within
from healthd.recovery.planning import Plan
from healthd.recovery.repair import as_action, carry_out, diff_of
from healthd.recovery.settling import settle_all
from healthd.recovery.swap import Overtaken
from healthd.store import StoreError
from healthd.store.marks import Label

Ask = Callable[[Finding, Proposal], bool]
_MOST_ROUNDS = 50


@dataclass(frozen=True)
class Wishes:
    dry_run: bool = False
    yes: bool = False
    only: Sequence[str] = ()
    """Finding codes and paths."""
    remedy: str = ""
    """Use this remedy alone, even where it is only an alternative."""
    ask: Ask | None = None
    """Puts a question to a person."""


def recover(session: Session, wishes: Wishes) -> Report:
    if not wishes.dry_run:
        settle_all(session.store)
    for guard in session.guards:
        guard.examine()
    codes = [only for only in wishes.only if fnmatch.filter((code.name for code in all_codes()), only)]
    paths = [_path_named(session, only) for only in wishes.only if only not in codes]
    actions = {guard: _Recovery(guard, wishes, codes, paths).run() for guard in session.guards}
    if any(action.id is None and action.outcome == "applied" for done in actions.values() for action in done):
        # What has no journal entry, such as freeing room, may have helped another scope, or a repair that failed.
        for guard, done in actions.items():
            guard.examine()
            if any(action.outcome == "failed" for action in done):
                again = _Recovery(guard, wishes, codes, paths).run()
                actions[guard] = [action for action in done if action.outcome == "applied"] + again
    if not wishes.dry_run:
        tidy_if_due(session.store)
        session.tell_daemon()
    return session.publish(actions)


def _path_named(session: Session, name: str) -> Path:
    path = (session.start / name).resolve()
    if any(finding.path == path for guard in session.guards for finding in guard.examination.findings()):
        return path
    try:
        return session.locate(name)[1]
    except HealthdError:
        raise HealthdError("not_guarded", f"{name} is neither a finding code nor a guarded path.") from None


class _Recovery:
    def __init__(self, guard: Guard, wishes: Wishes, codes: list[str], paths: list[Path]) -> None:
        self._guard = guard
        self._wishes = wishes
        self._codes = codes
        self._paths = paths
        self._tried: dict[tuple[object, ...], Action | None] = {}

    def run(self) -> list[Action]:
        """Rounds go on while one repair uncovers another, as a restored config names its personas."""
        guard, done = self._guard, []
        for _ in range(_MOST_ROUNDS):
            applied, left = self._round()
            done += applied
            if not applied and None not in left:
                break
            of_slow_checks = {finding.code.name for finding in guard.examination.findings(slow=True)}
            guard.examine(slow=any(action.id is None or action.code in of_slow_checks for action in applied))
        if not self._wishes.dry_run:
            guard.keep_stand_ins_out_of_git()
        return done + [action for action in left if action]

    def _round(self) -> tuple[list[Action], list[Action | None]]:
        """What was applied, and what was not. None stands for a file that changed under our hands."""
        applied: list[Action] = []
        left: list[Action | None] = []
        plans = [plan for plan in self._guard.plans() if self._is_chosen(plan.finding)]
        for plan in sorted(plans, key=lambda plan: not _is_config(plan.finding)):
            self._close_breaker(plan.finding)
            for action in self._attempts(plan):
                if action and action.outcome == "applied":
                    applied.append(action)
                else:
                    left.append(action)
            if applied and _is_config(plan.finding) and self._guard.scope.inventory.inputs_changed():
                break
        return applied, left

    def _attempts(self, plan: Plan) -> Iterator[Action | None]:
        finding = plan.finding
        for proposal in self._choices(plan):
            key = (
                finding.code,
                finding.path,
                finding.state and finding.state.fingerprint,
                proposal.name,
                proposal.summary,
            )
            is_new = key not in self._tried
            action = self._tried[key] = self._attempt(plan, proposal) if is_new else self._tried[key]
            if is_new or (action and action.outcome != "applied"):
                yield action
            if action is None or action.outcome in ("applied", "planned"):
                return

    def _attempt(self, plan: Plan, proposal: Proposal) -> Action | None:
        wishes = self._wishes
        may = not proposal.consent or wishes.yes
        if wishes.dry_run:
            action = as_action(plan, proposal, "planned" if may else "needs_consent", "" if may else proposal.why_ask)
            return replace(action, diff=diff_of(proposal.change) if proposal.change else None)
        if not may and not (wishes.ask and wishes.ask(plan.finding, proposal)):
            return as_action(plan, proposal, "needs_consent", proposal.why_ask)
        try:
            return carry_out(plan, proposal)
        except Overtaken as error:
            return as_action(plan, proposal, "failed", str(error)) if error.code == "in_use" else None

    def _choices(self, plan: Plan) -> list[Proposal]:
        if self._wishes.remedy:
            return [proposal for proposal in plan.proposals if proposal.name == self._wishes.remedy]
        # Naming a file asks for its repair, even where healthd would not suggest one.
        return plan.recommended or (plan.proposals[:1] if self._is_named(plan.finding) else [])

    def _is_chosen(self, finding: Finding) -> bool:
        is_coded = any(fnmatch.fnmatchcase(finding.code.name, code) for code in self._codes)
        return not self._wishes.only or is_coded or self._is_named(finding)

    def _is_named(self, finding: Finding) -> bool:
        return finding.path is not None and any(is_within(finding.path, path) for path in self._paths)

    def _close_breaker(self, finding: Finding) -> None:
        scope = self._guard.scope
        with contextlib.suppress(StoreError):
            if finding.path and not self._wishes.dry_run and Label.BREAKER in scope.store.marks.of(finding.path):
                scope.store.marks.clear(finding.path, Label.BREAKER)
                scope.store.marks.put(scope.key, finding.path, Label.RESET)


def _is_config(finding: Finding) -> bool:
    return finding.resource is not None and finding.resource.role is Role.CONFIG
