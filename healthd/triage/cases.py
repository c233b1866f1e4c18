"""An error's life: seen, tried, and resolved or given up."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator, Sequence
from typing import Any

from healthd.errors import describe
from healthd.learning.lessons import Lessons
from healthd.redact import mask
from healthd.store import StoreError
from healthd.system.folders import private_folder
from healthd.system.locks import locked
from healthd.triage import policy
from healthd.triage.advice import Adviser
from healthd.triage.blocked_report import blocked_report, changed_since, one_line
from healthd.triage.classify import Diagnosis, classify
from healthd.triage.command_keys import command_key
from healthd.triage.ledger import APPLIED, FAILED, OPEN, PASSED, RESOLVED, UNRESOLVED, Attempt, Case, Ledger, Streak
from healthd.triage.mistakes import explained
from healthd.triage.protocols import wren
from healthd.triage.protocols.filing import Filing
from healthd.triage.protocols.self_recovery import Progress
from healthd.triage.rules import TRANSIENT, Rule, data
from healthd.workspace.scope import Scope

_ABANDONED_SECONDS = 86400
_OUTAGE_SECONDS = 900
_LONGEST_TEXT = 2000


def storable(text: str) -> str:
    """Text as it may be stored: masked, and cut to length."""
    return mask(text[: 2 * _LONGEST_TEXT].encode(errors="replace").decode().strip())[:_LONGEST_TEXT]


class Cases:
    def __init__(self, scope: Scope, home: Scope | None, policy_name: str | None = None) -> None:
        self.scope = scope
        self.settings = settings = scope.settings.triage
        self.policy = policy_name or settings.policy
        self.allowed = (None if policy_name else settings.attempts) or policy.ATTEMPTS[self.policy]
        self.notes: list[str] = [scope.settings_problem] if scope.settings_problem else []
        """What could not be read or recorded."""
        self.ledger = Ledger(scope.store.home, scope.key)
        self.filing = Filing(scope, home, self.notes)
        self.adviser = Adviser(scope, home, self.ledger, self.notes)

    @contextlib.contextmanager
    def if_possible(self) -> Iterator[None]:
        """Go on if the store cannot be written: an agent needs its answer most when the disk is full."""
        try:
            yield
        except StoreError as error:
            self.notes.append(f"This was not recorded. {error}")

    def diagnose(self, output: str, command: str | None) -> Diagnosis:
        tables = ({key: value or "" for key, value in rule.model_dump().items()} for rule in self.settings.rules)
        return explained(classify(output, command, [Rule(table) for table in tables]), output)

    def case_for(self, diagnosis: Diagnosis, output: str, command: str | None) -> Case:
        """The case that is going on for this error, or a new one. It is not saved."""
        rule, general = diagnosis.rule, data("guidance")["categories"][diagnosis.category]
        case = Case(
            diagnosis.signature,
            diagnosis.category,
            diagnosis.nature,
            diagnosis.root,
            (rule and rule.cause) or general["cause"],
            (rule and rule.advice) or general["advice"],
            diagnosis.escalate,
            rule.action if rule else "",
            wren.key_of(output),
        )
        earlier = self.ledger.latest(case.signature)
        lasts = _OUTAGE_SECONDS if case.nature == TRANSIENT else _ABANDONED_SECONDS
        if earlier and earlier.state != RESOLVED and time.time() - earlier.updated_at < lasts:
            going_on = ("id", "command", "command_keys", "state", "resolution", "report", "unfiled", "opened_at")
            case = dataclasses.replace(case, **{name: getattr(earlier, name) for name in going_on})
            if earlier.escalate in ("architecture", "scope"):
                case.escalate = earlier.escalate
        if command:
            case.failed_in(storable(command), command_key(command))
        return case

    def see(self, diagnosis: Diagnosis, output: str, command: str | None) -> tuple[Case, Streak]:
        """Note that the error has happened. A fix that was waiting for its command has then failed."""
        case, streak, is_saved = None, Streak(), False
        with self.if_possible(), self.ledger.db.transaction():
            case = self.case_for(diagnosis, output, command)
            self.ledger.save(case)
            if command:
                streak = self.ledger.streak(case.command_keys[-1])
                streak.same = streak.same + 1 if streak.signature == case.signature else 1
                streak.signature, streak.seen = case.signature, streak.seen + 1
                self.ledger.save_streak(case.command_keys[-1], streak)
            is_saved = True
        case = case or self.case_for(diagnosis, output, command)
        with self.if_possible():
            for attempt in self.pending(case) if is_saved and command else ():
                attempt.outcome, attempt.note = FAILED, attempt.note or "the error came again"
                self.add(case, attempt)
        return case, streak

    def reopened(self, case: Case) -> Case:
        """A new case for an error that had been resolved."""
        case = dataclasses.replace(case, state=OPEN, resolution="", report="", unfiled=[], opened_at=time.time(), id=0)
        self.ledger.save(case)
        return case

    def pending(self, case: Case) -> list[Attempt]:
        return [one for one in self.ledger.attempts(case) if one.outcome == APPLIED]

    def add(self, case: Case, attempt: Attempt, *, learn: bool = True) -> None:
        """Save an attempt, and learn from it if its outcome is known."""
        if learn and attempt.outcome in (PASSED, FAILED):
            earlier = [one.at for one in self.ledger.attempts(case) if one.at < attempt.at]
            attempt.lesson = Lessons(self.scope.store).record(
                self.scope.key,
                fault=case.signature,
                action=attempt.strategy,
                succeeded=attempt.outcome == PASSED,
                seconds=max(time.time() - max(earlier, default=case.opened_at), 0.0),
            )
            if attempt.outcome == FAILED:
                self.filing.file_failure(case, attempt)
        self.ledger.save_attempt(case, attempt)

    def passed(self, key: str, otherwise: str = "") -> None:
        """A command has passed, which resolves the errors that it had. `otherwise` is the fix, if none was recorded."""
        cases = self.ledger.awaiting(key)
        for case in cases:
            fixes = self.pending(case)
            if not fixes and otherwise and case is cases[0]:
                fixes = [Attempt(storable(otherwise), APPLIED, policy.next_level(self.ledger.attempts(case)))]
            self.resolve(case, fixes)
        if self.ledger.streak(key).length:
            self.ledger.save_streak(key, Streak())
        self.ledger.stop_awaiting(key)

    def resolve(self, case: Case, fixes: Sequence[Attempt]) -> None:
        for attempt in fixes:
            attempt.outcome = PASSED
            self.add(case, attempt)
        was_told = case.state == UNRESOLVED
        case.state, case.resolution = RESOLVED, "; ".join(one.strategy for one in fixes)
        if fixes or was_told:
            # Even where no fix is known, a registry should not go on saying that it is unresolved.
            self._close(case, solved=bool(fixes))
            self.tell_progress(case, "recovered")
        else:
            self.ledger.save(case)

    def give_up(self, case: Case, why: str) -> None:
        is_new = case.state != UNRESOLVED
        case.state, case.resolution = UNRESOLVED, why
        if is_new:
            self._close(case)
        else:
            self.ledger.save(case)

    def block(self, case: Case, why: str, files: Sequence[str] = (), failures: int = 0) -> dict[str, Any]:
        """Record it as unresolved, and write the BLOCKED report."""
        attempts = self.ledger.attempts(case)
        text = blocked_report(case, attempts, [*files, *changed_since(self.scope.root, case.opened_at)])
        path = self.ledger.folder / "reports" / f"BLOCKED-{case.id}-{case.signature}.md"
        try:
            private_folder(path.parent)
            path.write_bytes(text.encode(errors="replace"))
            case.report = str(path)
        except OSError as error:
            self.notes.append(f"The report was not saved: {describe(error)}.")
        tried = "; ".join(dict.fromkeys(one_line(one.strategy) for one in attempts))
        with self.if_possible():
            self.give_up(case, storable(f"{why} Tried: {tried}" if tried else why))
            self.tell_progress(case, "escalated", failures=failures)
        return {"path": case.report or None, "text": text}

    def tell_progress(self, case: Case, status: str, loop: str = "", failures: int = 0) -> None:
        self.filing.file_progress(Progress(case, self.ledger.attempts(case), status, loop, failures), self.ledger)

    def catch_up(self) -> None:
        """Write the outcomes that a busy or broken file could not take, and give up on abandoned cases."""
        with self.if_possible():
            if self.ledger.unfiled():
                self._file()
            for case in self.ledger.unsettled(time.time() - _ABANDONED_SECONDS)[:20]:
                self.give_up(case, "No outcome was reported.")

    def _close(self, case: Case, *, solved: bool = True) -> None:
        case.unfiled = self.filing.registries_for(case if solved else dataclasses.replace(case, wren={}))
        self.ledger.save(case)
        if case.unfiled:
            case.unfiled = self._file().get(case.id, [])

    def _file(self) -> dict[int, list[str]]:
        left: dict[int, list[str]] = {}
        # Under a lock, so that no two processes file one case. Whoever cannot get it leaves the case for the next.
        with contextlib.suppress(OSError), locked(self.ledger.folder / "locks" / "filing"):
            for case in self.ledger.unfiled():
                case.unfiled = left[case.id] = self.filing.file_outcome(case, self.ledger.attempts(case))
                self.ledger.save_filing(case)
        return left
