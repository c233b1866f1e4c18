"""The repair step that the daemon, `recover` and `fallback` share: decide, carry out, and say what came of it."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from healthd.checks.integrity.check_files import check_file
from healthd.errors import HealthdError, describe
from healthd.model import Proposal, Tag
from healthd.model.codes.files import FILE_CODES
from healthd.model.codes.moves import MOVED
from healthd.model.report import Action, Outcome
from healthd.probes.files import is_within
from healthd.recovery.actions import action_of, as_action
from healthd.recovery.planning import Plan
from healthd.recovery.policy import Actor, Cause, Decision, Verdict
from healthd.recovery.swap import Overtaken
from healthd.recovery.writing import Denied, new_change_set, require, run_proposal, write_each
from healthd.redact import mask
from healthd.remedies import download, folders
from healthd.store import Label


@dataclass
class RepairAttempt:
    actions: list[Action] = field(default_factory=list)
    """One for each change, and one more if it stopped short. Empty if the file changed meanwhile."""
    decision: Decision = field(default_factory=lambda: Decision(Verdict.APPLY))
    opened_breaker: bool = False

    @property
    def is_done(self) -> bool:
        return bool(self.actions) and all(action.outcome == "applied" for action in self.actions)


class ChangeSets:
    """Which repairs of one run are undone together: those of a mass loss, a download or a move."""

    def __init__(self) -> None:
        self._of_mass_loss, self._of_download = new_change_set(), new_change_set()
        self._of_move = new_change_set()
        self._lost_together: set[Path | None] = set()

    def note(self, plans: Iterable[Plan]) -> None:
        """Before any is carried out, since it is no mass loss any more once the first files are back."""
        self._lost_together |= {
            plan.finding.path for plan in plans if any(one.has(Tag.MASS_LOSS) for one in plan.proposals)
        }

    def of(self, plan: Plan, proposal: Proposal) -> str:
        path = plan.finding.path
        inside = (one for one in self._lost_together if one and path and is_within(one, path))
        if path in self._lost_together or (proposal.name == folders.NAME and any(inside)):
            return self._of_mass_loss
        if plan.finding.code is MOVED:
            return self._of_move
        return self._of_download if proposal.name == download.NAME else ""


def carry_out(
    plan: Plan, proposal: Proposal, actor: Actor, change_set: str = "", set_aside_for: str = ""
) -> RepairAttempt:
    attempt, began = RepairAttempt(), time.monotonic()
    try:
        for action in _actions(plan, proposal, actor, change_set, set_aside_for):
            attempt.actions.append(action if actor.rehearses else _timed(action, began))
    except Denied as denied:
        decision = attempt.decision = denied.decision
        outcome: Outcome = "needs_consent" if decision.verdict is Verdict.ASK else "failed"
        attempt.actions.append(as_action(plan.finding, proposal, outcome, decision.why))
        attempt.opened_breaker = decision.cause is Cause.BREAKER and _open_breaker(plan)
    except Overtaken as error:
        attempt.decision = Decision(Verdict.WAIT, str(error), Cause.IN_USE)
        if error.code == Cause.IN_USE or attempt.actions:
            attempt.actions.append(as_action(plan.finding, proposal, "failed", str(error)))
    except (HealthdError, OSError) as error:
        attempt.actions.append(_timed(as_action(plan.finding, proposal, "failed", describe(error)), began))
    return attempt


def _actions(plan: Plan, proposal: Proposal, actor: Actor, change_set: str, set_aside_for: str) -> Iterator[Action]:
    scope, finding = plan.scope, plan.finding
    if actor.rehearses:
        require(scope, proposal, actor, finding)
        yield as_action(finding, proposal, "planned")
    elif proposal.run:
        result = run_proposal(scope, proposal, actor, finding)
        ran = replace(proposal, steps=result.steps)
        if result.failed:
            yield as_action(finding, ran, "failed", result.text)
        else:
            yield as_action(finding, ran, "applied").model_copy(update={"summary": mask(result.text)})
    else:
        entries = write_each(
            scope,
            _prepared(plan, proposal, actor),
            actor,
            finding=finding,
            change_set=change_set,
            still_wanted=lambda: _is_still_found(plan) and not (actor.is_daemon and _may_be_unwanted(plan)),
            set_aside_for=set_aside_for,
        )
        yield from map(action_of, entries)


def _prepared(plan: Plan, proposal: Proposal, actor: Actor) -> Proposal:
    if proposal.prepare is None:
        return proposal
    require(plan.scope, proposal, actor, plan.finding)
    try:
        return replace(proposal.prepare(), tags=proposal.tags, label=proposal.label)
    except HealthdError:
        # Where it runs unasked, a download that fails must not keep the stand-in out.
        if not plan.asks(proposal):
            plan.stop_recommending(proposal)
        raise


def _timed(action: Action, began: float) -> Action:
    return action.model_copy(update={"seconds": round(time.monotonic() - began, 4)})


def _open_breaker(plan: Plan) -> bool:
    """False if it was open already."""
    marks, path = plan.scope.store.marks, plan.finding.path
    if path is None or Label.BREAKER in marks.of(path):
        return False
    marks.put(plan.scope.key, path, Label.BREAKER)
    return True


def _may_be_unwanted(plan: Plan) -> bool:
    """The config that names the file has changed since it was read, as when rsync brings that last."""
    resource = plan.finding.resource
    return bool(resource and resource.named_by and plan.scope.inventory.input_changed(resource.named_by))


def _is_still_found(plan: Plan) -> bool:
    """Another process may have repaired the file, or undone a repair, since it was diagnosed."""
    finding = plan.finding
    if finding.resource is None or finding.code not in FILE_CODES.values():
        return True
    again = check_file(plan.scope, finding.resource)
    return any((finding.code, finding.intent) == (other.code, other.intent) for other in again)
