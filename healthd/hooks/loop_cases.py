"""Record an agent's loop as a case of triage, and put the warning into words."""

from pathlib import Path

from healthd.app.session import Session
from healthd.app.triage import open_cases
from healthd.hooks.loop_patterns import OUTAGE, STEPS_TO_AN_OUTAGE, Loop
from healthd.triage.advice import SIMILAR
from healthd.triage.blocked_report import headline, one_line
from healthd.triage.command_keys import command_key
from healthd.triage.ledger import FAILED, Attempt, Case
from healthd.triage.policy import next_level, user_must
from healthd.triage.rules import TRANSIENT, data

_COUNTED = {"cascading-dependencies": "missing dependencies in a row", OUTAGE: "failures in a row"}
_MOST_LISTED = 8
_LONGEST_ITEM = 160


def warning(folder: str, output: str, command: str, loop: Loop) -> str:
    with open_cases(Session(Path(folder), lenient=True)) as cases:
        diagnosis = cases.diagnose(output, command)
        if diagnosis.nature == TRANSIENT and loop.name != OUTAGE:
            # The loop was found without the user's own rules.
            loop = loop._replace(name=OUTAGE, was_told=loop.times > STEPS_TO_AN_OUTAGE)
        if not cases.settings.loops or (loop.name == OUTAGE and loop.times < STEPS_TO_AN_OUTAGE):
            return ""
        case, _ = cases.see(diagnosis, output, command)
        with cases.if_possible():
            recorded = {one.strategy for one in cases.ledger.attempts(case)}
            for step in (step for step in loop.tried[-_MOST_LISTED:] if step not in recorded):
                cases.add(case, Attempt(step, FAILED), learn=False)
        attempts = cases.ledger.attempts(case)
        advised = cases.adviser.advise(case, attempts, output)
        known = [one["resolution"] for one in advised["known"][:3]]
        what = _COUNTED.get(loop.name, "times the same error")
        lines = [
            f"healthd: Stop. You are in a loop ({loop.name}): {loop.times} {what}, with no progress.",
            f"Error ({case.category}, signature {case.signature}): {headline(case)}",
            f"Tried: {_listed(loop.tried)}",
            f"Worked before: {_listed(known) or 'nothing on record.'}",
            *[one_line(one["text"]) for one in advised["advice"] if one["status"] == SIMILAR and not known][:1],
        ]
        cases.tell_progress(case, "recovering", loop.name, loop.times)
        if loop.was_told or case.needs_the_user:
            report = cases.block(case, f"Loop: {loop.name}.", loop.files)
            saved = f" It is also in {report['path']}" if report["path"] else ""
            escalate = f"Escalate to the user now, and try no more. {user_must(case)} Give them the report above."
            return "\n".join([report["text"], *lines, escalate + saved])
        # The advice for a transient error is to retry.
        advice = [] if loop.name == OUTAGE else [_next(case, next_level(attempts))]
        return "\n".join([*lines, data("guidance")["loops"][loop.name], *advice])


def failed_again(folder: str, output: str, command: str) -> None:
    """The fixes that were waiting for this command have failed, if its error is still theirs."""
    with open_cases(Session(Path(folder), lenient=True)) as cases:
        diagnosis = cases.diagnose(output, command)
        case = cases.ledger.latest(diagnosis.signature)
        if case and cases.pending(case):
            cases.see(diagnosis, output, command)


def passed(folder: str, command: str, steps: list[str]) -> None:
    with open_cases(Session(Path(folder), lenient=True)) as cases, cases.if_possible():
        cases.passed(command_key(command), "; ".join(steps[-3:]))


def _next(case: Case, number: int) -> str:
    level = data("guidance")["levels"][number - 1]
    return f"Next, {level['name']}: {level['advice']} {case.advice}"


def _listed(items: list[str]) -> str:
    return "; ".join(f"`{one_line(item)[:_LONGEST_ITEM]}`" for item in items[-_MOST_LISTED:])
