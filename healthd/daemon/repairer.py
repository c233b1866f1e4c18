"""When the daemon takes the repair step: as soon as the safety rules allow, and no sooner."""

import contextlib
import logging
import math
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from healthd.app.guard import Guard
from healthd.daemon.logs import log_repairs
from healthd.layouts.services import Service
from healthd.model import Finding, Kind, Proposal, Severity, evidence_in
from healthd.model.report import Action
from healthd.probes.files import nearest_folder, signature
from healthd.recovery.planning import Plan
from healthd.recovery.policy import DAEMON, Cause, Verdict
from healthd.recovery.repair import ChangeSets, RepairAttempt, carry_out
from healthd.system import clock
from healthd.system.waiting import backoff

SETTLE_SECONDS = 0.08
"""Long enough for an editor's save to finish, and for a burst to show itself."""
BURST_QUIET_SECONDS = 2.0
_BURST_PATHS = 3
_PAIR_SECONDS = 0.2
# Files that never rest must not put off a repair beside them for ever.
_LONGEST_BURST_WAIT = 30.0
_REMEMBERED_SECONDS = 60.0
_FIRST_RETRY, _LONGEST_RETRY_IN_USE, _LONGEST_RETRY = 0.25, 2.0, 5.0
_BEING_WRITTEN = -1
_log = logging.getLogger(__name__)


class Pace:
    """How long to wait before touching a file, given what else is changing. Times are those of `clock.now`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._changed_at: dict[str, float] = {}
        self._recent: dict[str, float] = {}
        self.burst_ends = -math.inf

    def note(self, path: str, at: float, *, counts: bool = True) -> None:
        """A change. One that does not count delays its own file, and says nothing of a burst."""
        with self._lock:
            self._changed_at[path] = max(at, self._changed_at.get(path, at))
            if not counts:
                return
            others = [(when, other) for other, when in self._recent.items() if other != path]
            near = sorted(one for one in others if abs(at - one[0]) < BURST_QUIET_SECONDS)[1 - _BURST_PATHS :]
            is_pair = any(abs(at - when) < _PAIR_SECONDS for when, _ in near)
            if is_pair or len(near) + 1 >= _BURST_PATHS or at < self.burst_ends:
                self.burst_ends = max(self.burst_ends, at + BURST_QUIET_SECONDS)
            self._recent = {other: when for when, other in [*near, (at, path)]}

    def repaired(self, path: str) -> None:
        """Damage that has been dealt with leaves the next file isolated."""
        with self._lock:
            self._recent.pop(path, None)

    def changed_at(self, path: str) -> float | None:
        return self._changed_at.get(path)

    def ready_at(self, quiet_since: float, patience: float) -> float:
        return max(
            quiet_since + max(patience, SETTLE_SECONDS),
            min(self.burst_ends, quiet_since + _LONGEST_BURST_WAIT),
        )

    def forget_old(self, now: float) -> None:
        with self._lock:
            self._changed_at = {path: at for path, at in self._changed_at.items() if now - at < _REMEMBERED_SECONDS}


@dataclass
class _Trouble:
    """One finding, for as long as its file stays as it is."""

    since: float
    patience: float = 0.0
    retry_at: float = 0.0
    retries: int = 0


class Repairer:
    def __init__(self, guard: Guard, pace: Pace) -> None:
        self._guard = guard
        self._pace = pace
        self._troubles: dict[tuple[object, ...], _Trouble] = {}
        self._left_as: dict[str, int | None] = {}
        self._unlogged: list[tuple[Finding, Action]] = []
        self.next_try = math.inf
        self.is_settling = False
        """Some damage is so new that it may yet mend itself, or is part of a burst."""
        self.look_again: set[str] = set()
        """Files that `repair` changed, or found changed."""

    def is_echo(self, path: str) -> bool:
        """Whether an event is only our own repair."""
        if path not in self._left_as:
            return False
        if self._left_as.get(path) in (_BEING_WRITTEN, signature(path)):
            return True
        self._left_as.pop(path, None)
        return False

    def repair(self, findings: Sequence[Finding]) -> list[Action]:
        try:
            return self._repair(findings)
        finally:
            if self._unlogged:
                log_repairs(self._guard.scope.root, self._unlogged)
                self._unlogged = []

    def _repair(self, findings: Sequence[Finding]) -> list[Action]:
        self.next_try, self.look_again, self.is_settling = math.inf, set(), False
        wanting = {_key(one): one for one in findings if one.severity is not Severity.UNKNOWN}
        self._troubles = {key: self._troubles.get(key) or _Trouble(self._began(one)) for key, one in wanting.items()}
        due = [finding for key, finding in wanting.items() if self._is_due(finding, self._troubles[key])]
        actions, plans, change_sets = [], self._guard.plans(due), ChangeSets()
        change_sets.note(plans)
        for plan in plans:
            made = self._try(plan, self._troubles[_key(plan.finding)], change_sets)
            actions += made
            # What the other files should be may follow from this one.
            if any(one.outcome == "applied" for one in made) and self._guard.scope.inventory.inputs_changed():
                self.next_try = 0
                break
        return actions

    def _began(self, finding: Finding) -> float:
        """When the file came to be as it is. Its change time tells where the event is late, or never comes."""
        state = finding.state
        if finding.path is None or state is None:
            return clock.now() if finding.patience else -math.inf
        began = clock.now()
        # The folder may be going too.
        with contextlib.suppress(OSError):
            changed = state.ctime_ns if state.kind is Kind.FILE else os.stat(nearest_folder(finding.path)).st_ctime_ns
            began -= max(0.0, time.time() - changed / 1e9)
        if self._pace.changed_at(str(finding.path)) is None:
            self._pace.note(str(finding.path), began, counts=finding.severity is not Severity.INFO)
        return began

    def _is_due(self, finding: Finding, trouble: _Trouble) -> bool:
        ready_at = trouble.retry_at
        if trouble.since > -math.inf:
            trouble.since = max(trouble.since, self._pace.changed_at(str(finding.path)) or -math.inf)
            ready_at = max(ready_at, self._pace.ready_at(trouble.since, trouble.patience))
            self.is_settling |= self._pace.ready_at(trouble.since, 0) > clock.now()
        if ready_at <= clock.now():
            return True
        self.next_try = min(self.next_try, ready_at)
        return False

    def _try(self, plan: Plan, trouble: _Trouble, change_sets: ChangeSets) -> list[Action]:
        """The actions that are news."""
        root, finding = plan.scope.root, plan.finding
        proposal = next((proposal for proposal in plan.recommended if not plan.asks(proposal)), None)
        if proposal is None:
            return []
        trouble.patience = max(proposal.patience, finding.patience)
        if not self._is_due(finding, trouble):
            return []
        attempt = self._carry_out(plan, proposal, change_sets.of(plan, proposal))
        if attempt.decision.verdict is not Verdict.APPLY:
            self._put_off(attempt, str(finding.path), trouble)
            return [action for action in attempt.actions if action.outcome == "applied"]
        if attempt.is_done:
            if proposal.change:
                self._troubles.pop(_key(finding), None)
            else:
                # The next run of its check says whether it is needed again.
                trouble.retry_at = clock.now() + 1
                trouble.since = self._began(finding) if finding.patience else trouble.since
            self._unlogged.append((finding, attempt.actions[-1]))
            return attempt.actions
        self._retry(trouble, _LONGEST_RETRY)
        if trouble.retries > 1:
            return attempt.actions[:-1]
        _log.warning("%s: %s Could not repair it: %s", root, finding.message, attempt.actions[-1].reason)
        return attempt.actions

    def _carry_out(self, plan: Plan, proposal: Proposal, change_set: str) -> RepairAttempt:
        """So that the events of our own writes are not taken for someone else's."""
        paths = {str(plan.finding.path), *(str(change.path) for change in proposal.also)}
        self._left_as |= dict.fromkeys(paths, _BEING_WRITTEN)
        try:
            # Before the file is back: what breaks right after that must not pair up with this damage as a burst.
            self._pace.repaired(str(plan.finding.path))
            attempt = carry_out(plan, proposal, DAEMON, change_set)
        finally:
            self._left_as |= {path: signature(path) for path in paths}
        if not attempt.actions or attempt.actions[0].outcome == "applied":
            self.look_again |= paths
        return attempt

    def _put_off(self, attempt: RepairAttempt, path: str, trouble: _Trouble) -> None:
        """The end of safe mode, or of bad settings, starts a pass by itself."""
        decision = attempt.decision
        _log.debug("%s", decision.why)
        if decision.cause is Cause.IN_USE:
            self._retry(trouble, _LONGEST_RETRY_IN_USE)
        elif decision.cause is Cause.PAUSE:
            self.next_try = min(self.next_try, clock.now() + decision.until - time.time())
        elif attempt.opened_breaker:
            self.look_again.add(path)

    def _retry(self, trouble: _Trouble, longest: float) -> None:
        trouble.retries += 1
        trouble.retry_at = clock.now() + backoff(trouble.retries, _FIRST_RETRY, longest)
        self.next_try = min(self.next_try, trouble.retry_at)


def _key(finding: Finding) -> tuple[object, ...]:
    # One settings file may name several services.
    service = evidence_in(finding, Service)
    return finding.code.name, finding.path, finding.state and finding.state.fingerprint, service and service.key
