"""What to do next about an error."""

from collections.abc import Sequence
from typing import NamedTuple

from healthd.system.waiting import backoff
from healthd.triage.ledger import FAILED, Attempt, Case, Streak
from healthd.triage.rules import BUILD, TEST, TRANSIENT, TYPE, data

ATTEMPTS = {"default": 3, "goodvibes": 3, "hive": 2, "wren": 5}
FAILURES_BEFORE_SWITCHING = 3
TOP_LEVEL = 5
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 8
# Advising against these would take the agent's whole shell from it.
_SHELLS = ("bash", "sh", "zsh", "shell", "run_shell_command", "exec_command", "local_shell", "terminal", "exec")


class Decision(NamedTuple):
    action: str
    """`retry`, `fix`, `switch`, `skip`, `escalate` or `blocked`."""
    reason: str
    used: int
    wait: float | None = None
    avoid: str | None = None


def pause_after(failures: int, retry_after: float | None = None) -> float:
    return max(backoff(failures, _FIRST_PAUSE, _LONGEST_PAUSE), retry_after or 0.0)


def next_level(attempts: Sequence[Attempt]) -> int:
    return min(max((one.level for one in attempts if one.outcome == FAILED), default=0) + 1, TOP_LEVEL)


def user_must(case: Case) -> str:
    general: str = data("guidance")["escalations"][case.escalate or "blocked"]
    return case.advice if case.hopeless == "escalate" or case.advice.startswith("The user must") else general


def decide(
    case: Case, attempts: Sequence[Attempt], streak: Streak, command: str, allowed: int, retry_after: float | None
) -> Decision:
    is_transient = case.nature == TRANSIENT
    same = streak.same if streak.signature == case.signature else 0
    # The first call is an attempt at a flaky service, but it is no attempt at a fix.
    used = max(sum(one.outcome == FAILED for one in attempts), max(same, 1) if is_transient else same - 1)
    # A compiler that finds a new error each time is doing its job.
    in_a_row = max(same, used) if case.category in (BUILD, TEST, TYPE) else streak.length
    avoid = command if command and in_a_row >= FAILURES_BEFORE_SWITCHING and command.lower() not in _SHELLS else None
    another_way = f" `{avoid}` has failed {in_a_row} times in a row: find another way than that." if avoid else ""
    if case.needs_the_user:
        return Decision("escalate", f"Stop, and tell the user. {user_must(case)}", used, None, avoid)
    if used >= allowed:
        reason = f"All {allowed} attempts are used. Stop, and give the user the BLOCKED report.{another_way}"
        return Decision("blocked", reason, used, None, avoid)
    if is_transient:
        wait = pause_after(used, retry_after)
        return Decision("retry", f"Retry unchanged in {wait:g} s.{another_way}", used, wait, avoid)
    if avoid:
        return Decision("switch", another_way.strip(), used, None, avoid)
    if case.hopeless == "skip":
        return Decision("skip", "No fix is likely to help. Record it as skipped, and move on.", used)
    reason = "A retry will not help. Fix the input; or record it and move on; or escalate, if it blocks everything."
    return Decision("fix", reason, used)
