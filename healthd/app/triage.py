"""Say what an error is, what to do about it, and what worked before."""

import contextlib
from collections.abc import Iterator
from typing import Any

from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.triage import policy
from healthd.triage.advice import queries
from healthd.triage.cases import Cases, storable
from healthd.triage.cleaning import MAX_BYTES
from healthd.triage.ledger import Case, Streak


@contextlib.contextmanager
def open_cases(session: Session, policy_name: str | None = None) -> Iterator[Cases]:
    home = next((guard.scope for guard in session.guards if guard.scope.is_home), None)
    cases = Cases(session.workspace.scope, home, policy_name)
    with contextlib.closing(cases.ledger.db):
        yield cases


def triage(session: Session, text: str, command: str | None = None, *, policy: str | None = None) -> dict[str, Any]:
    check_error_text(text)
    with open_cases(session, policy) as cases:
        cases.catch_up()
        diagnosis = cases.diagnose(text, command)
        case, streak = cases.see(diagnosis, text, command)
        facts = answer(cases, case, streak, storable(command or ""), diagnosis.retry_after, text)
        rule = diagnosis.rule.name if diagnosis.rule else None
        return {**facts, "rule": rule, "retry_after": diagnosis.retry_after, "queries": queries(case, text)}


def check_error_text(text: str) -> None:
    if len(text) > MAX_BYTES:
        raise HealthdError("limit", f"The error text is over the limit of {MAX_BYTES >> 20} MiB.")
    if not text.strip():
        raise HealthdError("usage", "There is no error text. Pass the failed command's output, with 2>&1.")


def answer(
    cases: Cases, case: Case, streak: Streak, command: str = "", retry_after: float | None = None, output: str = ""
) -> dict[str, Any]:
    """Decide and advise; and where the decision is to stop, write the report."""
    attempts = cases.ledger.attempts(case)
    decision = policy.decide(case, attempts, streak, command, cases.allowed, retry_after)
    advice = cases.adviser.advise(case, attempts, output, ask_memory=True)
    stops = decision.action in ("escalate", "blocked")
    why = policy.user_must(case) if decision.action == "escalate" else f"{decision.used} attempts failed."
    report = cases.block(case, why, failures=decision.used) if stops else None
    return {
        **case_facts(case),
        "action": decision.action,
        "reason": decision.reason,
        "wait": decision.wait,
        "avoid": decision.avoid,
        "attempts": {"used": decision.used, "allowed": cases.allowed, "policy": cases.policy},
        **advice,
        "report": report,
        **side_effects(cases),
    }


def case_facts(case: Case) -> dict[str, Any]:
    names = ("category", "nature", "escalate", "signature", "cause", "state")
    return {**{name: getattr(case, name) for name in names}, "root": case.error}


def side_effects(cases: Cases) -> dict[str, Any]:
    return {"written": list(dict.fromkeys(cases.filing.written)), "notes": list(dict.fromkeys(cases.notes))}
