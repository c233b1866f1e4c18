"""What an agent or a person reports about an error: attempts, ratings, escalations; and the audit of a transcript."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from healthd.app.session import Session
from healthd.app.triage import answer, case_facts, check_error_text, open_cases, side_effects
from healthd.errors import HealthdError
from healthd.layouts import protocols
from healthd.learning.lessons import Lessons
from healthd.triage import audit as auditing
from healthd.triage.cases import Cases, storable
from healthd.triage.cleaning import MAX_BYTES
from healthd.triage.command_keys import command_key
from healthd.triage.ledger import APPLIED, FAILED, OUTCOMES, PASSED, RESOLVED, SKIPPED, Attempt, Case, Streak
from healthd.triage.policy import next_level, user_must
from healthd.triage.protocols import hive
from healthd.triage.protocols.editing import read_json
from healthd.triage.rules import STRUCTURAL, TOOL, data
from healthd.triage.signatures import sign

REASONS = ("permission", "credentials", "architecture", "scope", "blocked")


def record(
    session: Session,
    strategy: str,
    outcome: str,
    *,
    signature: str | None = None,
    error: str | None = None,
    command: str | None = None,
    level: int | None = None,
    note: str = "",
    files: Sequence[str] = (),
    policy: str | None = None,
) -> dict[str, Any]:
    """The error is named by `signature` or by its text; by default it is the latest that is not resolved.

    `outcome` is `applied`, `failed`, `passed` or `skipped`. `command` is the command or the MCP tool that was run.
    """
    if outcome not in OUTCOMES:
        raise HealthdError("usage", f"The outcome is one of {', '.join(OUTCOMES)}.")
    if not strategy.strip():
        raise HealthdError("usage", "Say what was tried.")
    with open_cases(session, policy) as cases:
        cases.catch_up()
        case = _case(cases, signature, error, command)
        strategy, key = storable(strategy), command_key(command) if command else "".join(case.command_keys[-1:])
        if case.state == RESOLVED and outcome == PASSED:
            # A hook or `exec` saw the command pass first.
            attempt = next((one for one in cases.ledger.attempts(case) if one.strategy == strategy), None)
            if attempt and attempt.outcome == PASSED:
                return _settled(cases, case, attempt, "done", "It is resolved already.")
        elif case.state == RESOLVED:
            case = cases.reopened(case)
        attempt = next((one for one in cases.pending(case) if one.strategy == strategy), None)
        attempt = attempt or Attempt(strategy, outcome, next_level(cases.ledger.attempts(case)))
        attempt.outcome, attempt.level, attempt.note = outcome, level or attempt.level, storable(note) or attempt.note
        attempt.command = storable(command or "")
        attempt.files = list(dict.fromkeys([*attempt.files, *map(storable, files)]))
        if command and (outcome == FAILED or not case.command):
            case.failed_in(attempt.command, key)
        cases.ledger.save(case)
        if outcome == FAILED:
            return _failed(cases, case, attempt, key)
        if outcome == SKIPPED:
            cases.add(case, attempt)
            cases.give_up(case, f"Skipped: {strategy}")
            return _settled(cases, case, attempt, "skip", "It is recorded as unresolved. Move on.")
        if outcome == PASSED and (case.state == RESOLVED or not case.command or (command and key in case.command_keys)):
            cases.resolve(case, [*(one for one in cases.pending(case) if one.id != attempt.id), attempt])
            if command:
                cases.passed(key)
            return _settled(cases, case, attempt, "done", "It is resolved.")
        attempt.outcome = APPLIED
        cases.add(case, attempt)
        cases.tell_progress(case, "recovering")
        failing = f"`{case.command}`" if case.command else "the failing command"
        reason = (
            f"It counts as resolved once {failing} has passed: run that, and record `passed` with it as the command."
        )
        return _settled(cases, case, attempt, "verify", reason)


def rate(session: Session, number: int, rating: int, *, repair: bool = False) -> dict[str, Any]:
    """`number` is an attempt's id; with `repair`, the id of a repair in `history`."""
    lessons = Lessons(session.store)
    if repair:
        lessons.rate(number, rating, repair=True)
    else:
        with open_cases(session) as cases:
            attempt = cases.ledger.attempt(number)
        if attempt is None:
            raise HealthdError("no_such_attempt", f"There is no attempt {number}. For a repair, add --repair.")
        if attempt.lesson is None:
            message = f"Attempt {number} is no fix that has passed or failed, so it has no rating."
            raise HealthdError("no_outcome", message)
        lessons.rate(attempt.lesson, rating)
    return {"id": str(number), "kind": "repair" if repair else "attempt", "rating": rating}


def escalate(
    session: Session,
    reason: str,
    message: str = "",
    *,
    signature: str | None = None,
    error: str | None = None,
    files: Sequence[str] = (),
) -> dict[str, Any]:
    """`reason` is one of REASONS. A question of architecture or scope needs no error, only its `message`."""
    if reason not in REASONS:
        raise HealthdError("usage", f"The reason is one of {', '.join(REASONS)}.")
    message = storable(message)
    with open_cases(session) as cases:
        cases.catch_up()
        if signature or error or not message or (reason == "blocked" and cases.ledger.latest()):
            case = _case(cases, signature, error, None)
            case = cases.reopened(case) if case.state == RESOLVED else case
        else:
            advice = data("guidance")["escalations"][reason]
            case = Case(sign([reason, message]), TOOL, STRUCTURAL, message, message, advice)
            earlier = cases.ledger.latest(case.signature)
            case = earlier if earlier and earlier.state != RESOLVED else case
        if reason not in ("blocked", case.escalate):
            case.escalate, case.advice = reason, data("guidance")["escalations"][reason]
        case.cause = message or case.cause
        cases.ledger.save(case)
        report = cases.block(case, f"Escalated ({reason}). {message}".strip(), [storable(name) for name in files])
        decision = {"action": "escalate", "reason": f"Stop, and tell the user. {user_must(case)}"}
        return {**case_facts(case), **decision, "report": report, **side_effects(cases)}


def audit(session: Session, transcript: str) -> dict[str, Any]:
    """`transcript` is the text itself. `open` lists this workspace's errors for which no outcome was reported."""
    if len(transcript) > MAX_BYTES:
        raise HealthdError("limit", f"The transcript is over the limit of {MAX_BYTES >> 20} MiB.")
    with open_cases(session) as cases:
        read_json(cases.scope, cases.scope.root / protocols.FAILURES, cases.notes)
        violations = auditing.violations(transcript)
        still_open = [case_facts(case) for case in cases.ledger.unsettled()]
        return {"compliant": not violations, "violations": violations, "open": still_open, "notes": cases.notes}


def fail_task(
    session: Session, task: str, reason: str, *, colony: str | None, database: Path | None, worker: str | None
) -> dict[str, Any]:
    if not reason.strip():
        raise HealthdError("usage", "Give the reason why the task failed.")
    database = database or hive.find_database(colony)
    return hive.mark_failed(session.workspace.scope, database, task, storable(reason), worker)


def reclaim(session: Session, *, colony: str | None, database: Path | None, minutes: float) -> dict[str, Any]:
    return hive.reclaim(session.workspace.scope, database or hive.find_database(colony), minutes)


def _case(cases: Cases, signature: str | None, error: str | None, command: str | None) -> Case:
    if error is not None and not signature:
        check_error_text(error)
        case = cases.case_for(cases.diagnose(error, command), error, None)
        cases.ledger.save(case)
        return case
    awaiting = cases.ledger.awaiting(command_key(command)) if command and not signature else []
    found = awaiting[0] if awaiting else cases.ledger.latest(storable(signature or "").lower())
    if found is None:
        what = f"no error with the signature {signature}" if signature else "no open error"
        raise HealthdError("no_such_error", f"{cases.scope.root} has {what}. Triage it first, or give its text.")
    return found


def _failed(cases: Cases, case: Case, attempt: Attempt, key: str) -> dict[str, Any]:
    cases.add(case, attempt)
    streak = Streak()
    if key:
        with cases.ledger.db.transaction():
            streak = cases.ledger.streak(key)
            streak.reported += 1
            cases.ledger.save_streak(key, streak)
    facts = answer(cases, case, streak, attempt.command or case.command)
    if not facts["report"]:
        cases.tell_progress(case, "recovering", failures=facts["attempts"]["used"])
    return {"id": str(attempt.id), "outcome": attempt.outcome, **facts, **side_effects(cases)}


def _settled(cases: Cases, case: Case, attempt: Attempt, action: str, reason: str) -> dict[str, Any]:
    facts = {"id": str(attempt.id), "outcome": attempt.outcome, **case_facts(case)}
    return {**facts, "action": action, "reason": reason, "report": None, **side_effects(cases)}
