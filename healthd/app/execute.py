"""Run a command under the retry policy."""

import os
import shlex
import signal
from collections.abc import Callable, Sequence
from typing import IO, Any

from healthd.app.session import Session
from healthd.app.triage import answer, open_cases, side_effects
from healthd.triage.blocked_report import headline
from healthd.triage.cases import Cases, storable
from healthd.triage.classify import Diagnosis
from healthd.triage.command_keys import awaited_path, command_key
from healthd.triage.command_runner import TIMED_OUT, Run, Runner
from healthd.triage.ledger import FAILED, Attempt, Case, Streak
from healthd.triage.policy import pause_after
from healthd.triage.rules import TRANSIENT

_CUT_SHORT = (TIMED_OUT, *(128 + number for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)))
_STOPPED_ON_PURPOSE = (128 + signal.SIGINT, 128 + signal.SIGPIPE)
_RETRY = "Retry unchanged, with backoff"


def execute(
    session: Session,
    command: Sequence[str],
    out: IO[bytes],
    err: IO[bytes],
    tell: Callable[[str], None],
    *,
    policy: str | None = None,
    timeout: float | None = None,
    idempotent: bool = False,
    max_wait: float = 300,
) -> dict[str, Any]:
    with open_cases(session, policy) as cases, Runner(command, session.start, out, err) as runner:
        job = _Job(cases, runner, shlex.join(command), timeout, idempotent, max_wait)
        job.run()
        while job.may_retry() and job.runs < cases.allowed:
            tell(job.announce_retry())
            runner.sleep(job.wait)
            job.run()
        cases.catch_up()
        facts = job.conclude()
        return {"status": job.last.status, "runs": job.runs, "waits": job.waits, "triage": facts, **side_effects(cases)}


class _Job:
    """One command's runs, and what triage made of the latest."""

    def __init__(
        self, cases: Cases, runner: Runner, line: str, timeout: float | None, idempotent: bool, max_wait: float
    ) -> None:
        self._cases, self._runner, self._line = cases, runner, line
        self._timeout, self._idempotent, self._max_wait = timeout, idempotent, max_wait
        self._failure: tuple[Diagnosis, Case, Streak] | None = None
        self._why_not_again = ""
        self.last = Run(0, "")
        self.runs = 0
        self.wait = 0.0
        self.waits: list[float] = []

    def run(self) -> None:
        self.runs += not self._runner.interrupted
        self.last, self._failure = self._runner.run(self._timeout), None
        if self.last.status and not self._runner.interrupted and self.last.status not in _STOPPED_ON_PURPOSE:
            self._note_failure()

    def may_retry(self) -> bool:
        return self._failure is not None and self._failure[0].nature == TRANSIENT and not self._why_not_again

    def announce_retry(self) -> str:
        self.waits.append(self.wait)
        error = headline(self._failure[1]) if self._failure else ""
        return f"attempt {self.runs} of {self._cases.allowed} failed ({error}). Retrying in {self.wait:g} s."

    def conclude(self) -> dict[str, Any] | None:
        cases = self._cases
        if self._failure is None:
            if self.last.status == 0 and os.path.exists(awaited_path(str(cases.scope.store.home), self._line)):
                with cases.if_possible():
                    cases.passed(command_key(self._line), _RETRY if self.waits else "")
            return None
        diagnosis, case, streak = self._failure
        # Where nothing could be recorded, the runs still count.
        streak.signature, streak.same = case.signature, max(streak.same, self.runs if self.may_retry() else 1)
        facts = answer(cases, case, streak, storable(self._line), diagnosis.retry_after, self.last.output)
        if self._why_not_again:
            action = "verify" if self.wait <= self._max_wait else "retry"
            facts.update(reason=self._why_not_again, action=action if facts["action"] == "retry" else facts["action"])
        return facts

    def _note_failure(self) -> None:
        cases, run = self._cases, self.last
        output = f"{self._line.partition(' ')[0]}: timed out, or was killed" if run.status in _CUT_SHORT else run.output
        if run.status > 128 and run.status not in _CUT_SHORT and run.status - 128 in signal.valid_signals():
            output += f"\n{signal.strsignal(run.status - 128)}"
        diagnosis = cases.diagnose(output if output.strip() else f"exit status {run.status}", self._line)
        case, streak = cases.see(diagnosis, output, self._line)
        self._failure, self._why_not_again = (diagnosis, case, streak), ""
        if diagnosis.nature != TRANSIENT:
            return
        with cases.if_possible():
            strategy = f"Run it again after {self.waits[-1]:g} s" if self.waits else "Run it"
            cases.add(case, Attempt(strategy, FAILED, note=f"exit status {run.status}: {headline(case)}"), learn=False)
        self.wait = pause_after(self.runs, diagnosis.retry_after)
        if self.wait > max(self._max_wait, pause_after(self.runs)):
            self._why_not_again = f"The service asks for {self.wait:g} s, which is over --max-wait. Run it again then."
        elif (run.status in _CUT_SHORT or (diagnosis.rule and diagnosis.rule.outcome_unknown)) and not self._idempotent:
            self._why_not_again = (
                "It may have taken effect, so it was not repeated. Check; or pass --idempotent, if repeating is safe."
            )
