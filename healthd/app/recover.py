"""Repair, recheck and report."""

import contextlib
import fnmatch
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from healthd.app.guard import Guard
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model import Finding, Proposal, Role, Tag
from healthd.model.codes import all_codes
from healthd.model.codes.folders import FOLDER_LOST
from healthd.model.report import Action, Report
from healthd.probes.files import is_within
from healthd.recovery.actions import as_action, diff_of
from healthd.recovery.consent import Question, fingerprint_of
from healthd.recovery.planning import Plan, make_plans
from healthd.recovery.policy import Actor, Consent, Verdict
from healthd.recovery.repair import ChangeSets, RepairAttempt, carry_out
from healthd.recovery.settling import settle_all
from healthd.remedies import remedy_names
from healthd.store import Label, StoreError
from healthd.store.pruning import tidy_if_due
from healthd.system import progress

_MOST_ROUNDS = 50


@dataclass(frozen=True)
class RecoverOptions:
    dry_run: bool = False
    yes: bool = False
    only: Sequence[str] = ()
    """Finding codes and paths."""
    remedy: str = ""
    """Use this remedy alone, even where it is only an alternative."""
    ask: Callable[[Question], bool] | None = None
    """Puts a question to a person. It is also called in a dry run, which carries out no answer."""
    seen: Collection[str] = ()
    """Fingerprints from a dry run. If there are any, whatever has another one asks."""
    is_of_a_model: bool = False
    """A model made the call, so its arguments give no consent of any kind."""


def recover(session: Session, options: RecoverOptions) -> Report:
    if options.remedy and options.remedy not in remedy_names():
        raise HealthdError("usage", f"There is no remedy called {options.remedy}.")
    if not options.dry_run:
        settle_all(session.store)
    for guard in session.guards:
        guard.examine()
    codes = [only for only in options.only if fnmatch.filter((code.name for code in all_codes()), only)]
    paths = [_path_named(session, only) for only in options.only if only not in codes]
    actions = {guard: _RecoverRun(guard, options, codes, paths).run() for guard in session.guards}
    if any(action.id is None and action.outcome == "applied" for done in actions.values() for action in done):
        # What has no journal entry, such as freeing room, may have helped another scope, or a repair that failed.
        for guard, done in actions.items():
            guard.examine()
            if any(action.outcome == "failed" for action in done):
                again = _RecoverRun(guard, options, codes, paths).run()
                actions[guard] = [action for action in done if action.outcome == "applied"] + again
    if not options.dry_run:
        tidy_if_due(session.store)
        session.tell_daemon()
    return session.publish(actions)


def _path_named(session: Session, name: str) -> Path:
    path = (session.start / name).resolve()
    if any(finding.path == path for guard in session.guards for finding in guard.runner.findings()):
        return path
    try:
        return session.locate(name)[1]
    except HealthdError:
        raise HealthdError("not_guarded", f"{name} is neither a finding code nor a guarded path.") from None


class _RecoverRun:
    def __init__(self, guard: Guard, options: RecoverOptions, codes: list[str], paths: list[Path]) -> None:
        self._guard = guard
        self._options = options
        self._codes = codes
        self._paths = paths
        self._change_sets = ChangeSets()
        self._tried: dict[tuple[object, ...], RepairAttempt] = {}

    def run(self) -> list[Action]:
        """Rounds go on while one repair uncovers another, as a restored config names its personas."""
        guard, done = self._guard, []
        for _ in range(_MOST_ROUNDS):
            attempts = list(self._round())
            applied = [action for one in attempts for action in one.actions if action.outcome == "applied"]
            done += applied
            # An attempt with nothing to tell met a file that had changed, which gets another look.
            if not applied and all(one.actions for one in attempts):
                break
            of_slow_checks = {finding.code.name for finding in guard.runner.findings(slow=True)}
            needs_all = any(action.id is None or action.code in of_slow_checks for action in applied)
            guard.examine(slow=needs_all)
            if not needs_all:
                guard.follow_up()
        if not self._options.dry_run:
            guard.keep_stand_ins_out_of_git()
        return done + [action for one in attempts for action in one.actions if action.outcome != "applied"]

    def _round(self) -> Iterator[RepairAttempt]:
        guard, has_applied = self._guard, False
        everything = guard.runner.findings()
        chosen = sorted(filter(self._is_chosen, everything), key=_turn)
        remedy = self._options.remedy
        plans = make_plans(guard.scope, chosen, everything, remedy) if remedy else guard.plans(chosen)
        self._change_sets.note(plans)
        for plan in progress.each("Planning repairs" if self._options.dry_run else "Repairing", plans):
            self._close_breaker(plan.finding)
            for attempt in self._attempts(plan):
                has_applied |= attempt.is_done
                yield attempt
            if has_applied and _is_config(plan.finding) and guard.scope.inventory.inputs_changed():
                return

    def _attempts(self, plan: Plan) -> Iterator[RepairAttempt]:
        finding = plan.finding
        for proposal in self._choices(plan):
            key = (
                finding.code,
                finding.path,
                finding.state and finding.state.fingerprint,
                proposal.names,
                proposal.summary,
            )
            if (attempt := self._tried.get(key)) is None:
                attempt = self._tried[key] = self._attempt(plan, proposal)
                yield attempt
            elif left := [action for action in attempt.actions if action.outcome != "applied"]:
                yield replace(attempt, actions=left)
            if all(action.outcome in ("applied", "planned") for action in attempt.actions):
                return

    def _attempt(self, plan: Plan, proposal: Proposal) -> RepairAttempt:
        options, finding = self._options, plan.finding
        if options.seen and fingerprint_of(finding, proposal) not in options.seen:
            return RepairAttempt([as_action(finding, proposal, "needs_consent", "it has changed since it was shown")])
        actor = Actor(self._consent_for(finding, proposal), rehearses=options.dry_run)
        change_set = self._change_sets.of(plan, proposal)
        attempt = carry_out(plan, proposal, actor, change_set)
        is_question = attempt.decision.verdict is Verdict.ASK
        # `--yes` is for runs that nobody watches, so what it does not cover is only reported.
        ask = None if options.yes and proposal.why_by_name else options.ask
        if is_question and ask and ask(Question.about(finding, proposal, attempt.decision.why)):
            attempt = carry_out(plan, proposal, replace(actor, consent=Consent.BY_NAME), change_set)
        if options.dry_run and proposal.changes:
            diff = "".join(map(diff_of, proposal.changes))
            attempt.actions = [one.model_copy(update={"diff": diff}) for one in attempt.actions]
        return attempt

    def _consent_for(self, finding: Finding, proposal: Proposal) -> Consent:
        options = self._options
        if proposal.why_by_name and options.remedy == proposal.name and not options.is_of_a_model:
            return Consent.BY_NAME
        if options.yes:
            return Consent.EXPLICIT if self._is_named(finding) else Consent.RECOMMENDED
        return Consent.SOURCE if options.remedy and not options.is_of_a_model else Consent.NONE

    def _choices(self, plan: Plan) -> list[Proposal]:
        remedy, is_named = self._options.remedy, self._is_named(plan.finding)
        if remedy:
            # The name of a source does not ask for a roll-back from it, or for a file that was deleted on purpose.
            proposals = plan.proposals or plan.refused[:1]
            return [one for one in proposals if one.label == remedy or is_named or _is_a_plain_restore(one)]
        # Naming a file asks for its repair, even where healthd would not suggest one.
        asked_about = [one for one in plan.proposals if one.why_by_name]
        return plan.recommended or ((plan.proposals or plan.refused)[:1] if is_named else asked_about)

    def _is_chosen(self, finding: Finding) -> bool:
        is_coded = any(fnmatch.fnmatchcase(finding.code.name, code) for code in self._codes)
        return not self._options.only or is_coded or self._is_named(finding)

    def _is_named(self, finding: Finding) -> bool:
        return finding.path is not None and any(is_within(finding.path, path) for path in self._paths)

    def _close_breaker(self, finding: Finding) -> None:
        scope = self._guard.scope
        with contextlib.suppress(StoreError):
            if finding.path and not self._options.dry_run and Label.BREAKER in scope.store.marks.of(finding.path):
                scope.store.marks.clear(finding.path, Label.BREAKER)
                scope.store.marks.put(scope.key, finding.path, Label.RESET)


def _is_a_plain_restore(proposal: Proposal) -> bool:
    return proposal.recommended and not proposal.has(Tag.ROLL_BACK) and not proposal.has(Tag.OPTIONAL)


def _turn(finding: Finding) -> tuple[bool, bool, bool]:
    """A file that was begun anew in a lost folder is known as such only until the folder is back."""
    return not _is_config(finding), finding.check == "databases", finding.code is FOLDER_LOST


def _is_config(finding: Finding) -> bool:
    return finding.resource is not None and finding.resource.role is Role.CONFIG
