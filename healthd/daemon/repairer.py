"""The daemon's hands: make each automatic repair as soon as the safety rules allow, and no sooner."""

import logging
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

from healthd.app.guard import Guard
from healthd.daemon.pace import Pace
from healthd.model.file_state import Kind
from healthd.model.finding import Finding, Severity
from healthd.model.report import Action
from healthd.probes.files import nearest_folder, signature
from healthd.recovery import unattended
from healthd.recovery.planning import Plan
from healthd.recovery.repair import carry_out
from healthd.recovery.swap import Overtaken

_FIRST_RETRY, _LONGEST_RETRY_IN_USE, _LONGEST_RETRY = 0.25, 2.0, 5.0
_BEING_WRITTEN = -1
_log = logging.getLogger(__name__)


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
        self.next_try, self.look_again, self.is_settling = math.inf, set(), False
        wanting = {_key(one): one for one in findings if one.severity is not Severity.UNKNOWN}
        self._troubles = {key: self._troubles.get(key) or _Trouble(self._began(one)) for key, one in wanting.items()}
        due = [finding for key, finding in wanting.items() if self._is_due(finding, self._troubles[key])]
        actions = []
        for plan in self._guard.plans(due):
            if action := self._try(plan, self._troubles[_key(plan.finding)]):
                actions.append(action)
                # What the other files should be may follow from this one.
                if action.outcome == "applied" and self._guard.scope.inventory.inputs_changed():
                    self.next_try = 0
                    break
        return actions

    def _began(self, finding: Finding) -> float:
        """When the file came to be as it is. Without an event, its change time tells."""
        now, state = time.monotonic(), finding.state
        if finding.path is None or state is None:
            return -math.inf
        if (seen := self._pace.changed_at(str(finding.path))) is not None:
            return seen
        changed = state.ctime_ns / 1e9 if state.kind is Kind.FILE else os.stat(nearest_folder(finding.path)).st_ctime
        began = now - max(0.0, time.time() - changed)
        self._pace.note(str(finding.path), began, counts=finding.severity is not Severity.INFO)
        return began

    def _is_due(self, finding: Finding, trouble: _Trouble) -> bool:
        ready_at = trouble.retry_at
        if trouble.since > -math.inf:
            trouble.since = max(trouble.since, self._pace.changed_at(str(finding.path)) or -math.inf)
            ready_at = max(ready_at, self._pace.ready_at(trouble.since, trouble.patience))
            self.is_settling |= self._pace.ready_at(trouble.since, 0) > time.monotonic()
        if ready_at <= time.monotonic():
            return True
        self.next_try = min(self.next_try, ready_at)
        return False

    def _try(self, plan: Plan, trouble: _Trouble) -> Action | None:
        scope, finding = plan.scope, plan.finding
        proposal = next((proposal for proposal in plan.recommended if not proposal.consent), None)
        if proposal is None:
            return None
        if not unattended.is_allowed(scope, finding):
            if (paused_for := scope.switches.paused_until - time.time()) > 0:
                self.next_try = min(self.next_try, time.monotonic() + paused_for)
            return None
        trouble.patience = proposal.patience
        if not self._is_due(finding, trouble):
            return None
        path = str(finding.path)
        if proposal.change and any(repository.is_at_work() for repository in scope.repositories):
            self._retry(trouble, _LONGEST_RETRY_IN_USE)
            return None
        if unattended.trips_breaker(scope, proposal):
            self.look_again.add(path)
            return None
        self._left_as[path] = _BEING_WRITTEN
        # Before the file is back: what breaks right after that must not pair up with this damage as a burst.
        self._pace.repaired(path)
        try:
            action = carry_out(plan, proposal, by_daemon=True)
        except Overtaken as error:
            _log.debug("%s", error)
            self.look_again.add(path)
            self._retry(trouble, _LONGEST_RETRY_IN_USE)
            return None
        finally:
            self._left_as[path] = signature(path)
        if action.outcome == "applied":
            self.look_again.add(path)
            if proposal.change:
                self._troubles.pop(_key(finding), None)
            else:
                # The next run of its check says whether it is needed again.
                trouble.retry_at = time.monotonic() + 1
            _log.info("%s: %s %s", scope.root, finding.message, f"Done: {action.summary}")
            return action
        self._retry(trouble, _LONGEST_RETRY)
        if trouble.retries > 1:
            return None
        _log.warning("%s: %s Could not repair it: %s", scope.root, finding.message, action.reason)
        return action

    def _retry(self, trouble: _Trouble, longest: float) -> None:
        trouble.retry_at = time.monotonic() + min(longest, _FIRST_RETRY * 2 ** min(trouble.retries, 10))
        trouble.retries += 1
        self.next_try = min(self.next_try, trouble.retry_at)


def _key(finding: Finding) -> tuple[object, ...]:
    return finding.code.name, finding.path, finding.state and finding.state.fingerprint
