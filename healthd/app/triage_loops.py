"""What the hooks record of an agent's loops, and what they tell it."""

from pathlib import Path

from healthd.app.session import Session
from healthd.app.triage import casework
from healthd.triage.blocked import headline, one_line
from healthd.triage.casework import Casework
from healthd.triage.ledger import FAILED, Attempt, Case
from healthd.triage.marks import command_key
from healthd.triage.policy import next_level, user_must
from healthd.triage.rules import TRANSIENT, data

_TIMES_BEFORE_ESCALATING = 4
_MOST_LISTED = 8
_LONGEST_ITEM = 160


def stop(folder: str, output: str, command: str, loop: str, times: int, tried: list[str], files: list[str]) -> str:
    with _casework(folder) as work:
        diagnosis = work.diagnose(output, command)
        if not work.settings.loops or diagnosis.nature == TRANSIENT:
            return ""
        case, _ = work.see(diagnosis, output, command)
        with work.if_possible():
            recorded = {one.strategy for one in work.ledger.attempts(case)}
            for step in (step for step in tried[-_MOST_LISTED:] if step not in recorded):
                work.add(case, Attempt(step, FAILED), learn=False)
        attempts = work.ledger.attempts(case)
        known = [one["resolution"] for one in work.adviser.advise(case, attempts)["known"][:3]]
        what = "missing dependencies in a row" if loop == "cascading-dependencies" else "times the same error"
        lines = [
            f"healthd: Stop. You are in a loop ({loop}): {times} {what}, with no progress.",
            f"Error ({case.category}, signature {case.signature}): {headline(case)}",
            f"Tried: {_listed(tried)}",
            f"Worked before: {_listed(known) or 'nothing on record.'}",
        ]
        work.tell_progress(case, "recovering", loop)
        if times >= _TIMES_BEFORE_ESCALATING or case.escalate or case.hopeless == "escalate":
            path = work.block(case, f"Loop: {loop}.", files)["path"]
            report = f" Give them the BLOCKED report, {path}" if path else ""
            return "\n".join([*lines, f"Escalate to the user now, and try no more. {user_must(case)}{report}"])
        return "\n".join([*lines, data("guidance")["loops"][loop], _next(case, next_level(attempts))])


def failed_again(folder: str, output: str, command: str) -> None:
    """The fixes that were waiting for this command have failed, if its error is still theirs."""
    with _casework(folder) as work:
        diagnosis = work.diagnose(output, command)
        case = work.ledger.latest(diagnosis.signature)
        if case and work.pending(case):
            work.see(diagnosis, output, command)


def passed(folder: str, command: str, steps: list[str]) -> None:
    with _casework(folder) as work, work.if_possible():
        work.passed(command_key(command), "; ".join(steps[-3:]))


def _casework(folder: str) -> Casework:
    return casework(Session(Path(folder), lenient=True))


def _next(case: Case, number: int) -> str:
    level = data("guidance")["levels"][number - 1]
    return f"Next, {level['name']}: {level['advice']} {case.advice}"


def _listed(items: list[str]) -> str:
    return "; ".join(f"`{one_line(item)[:_LONGEST_ITEM]}`" for item in items[-_MOST_LISTED:])
