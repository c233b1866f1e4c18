"""What to do next about a report that is not healthy."""

from collections.abc import Sequence

from healthd.model import Severity
from healthd.model.codes import guard
from healthd.model.report import NextStep, ReportedFinding

FALLBACK = "healthd fallback"
_MOST_BY_HAND = 3


def next_steps(findings: Sequence[ReportedFinding], safe_mode_helps: bool) -> list[NextStep]:
    """`findings` come gravest first."""
    troubles = [one for one in findings if one.severity in (Severity.CRITICAL, Severity.WARNING)]
    is_safe = any(one.code == guard.SAFE_MODE.name for one in troubles)
    offers = {
        index: offer for index, one in enumerate(troubles) for offer in reversed(one.remedies) if offer.recommended
    }
    steps = [_recover(len(offers), sum(offer.consent for offer in offers.values()))] if offers else []
    if safe_mode_helps:
        purpose = "corrects or replaces each broken file at once, and sets your edits aside until `--off`"
        steps.append(NextStep(command=FALLBACK, text=f"To just make the agent start, use safe mode. It {purpose}."))
    left = [one for index, one in enumerate(troubles) if index not in offers and one.code != guard.SAFE_MODE.name]
    by_hand = list(dict.fromkeys(map(_by_hand, left)))
    steps += [NextStep(text=text) for text in by_hand[:_MOST_BY_HAND]]
    if len(by_hand) > _MOST_BY_HAND:
        steps.append(NextStep(text=f"Follow the advice of {len(by_hand) - _MOST_BY_HAND:,} more of the findings."))
    if is_safe:
        steps.append(NextStep(command=f"{FALLBACK} --off", text="When the cause is put right, leave safe mode."))
    elif left:
        steps.append(NextStep(command="healthd diagnose", text="Check again."))
    return steps


def _recover(repairs: int, asking: int) -> NextStep:
    text = f"Repair {repairs:,} of the findings." if repairs > 1 else "Make the recommended repair."
    if asking:
        which = "" if asking == repairs else f" about {asking:,} of them"
        text += f" It asks first{which}; without a terminal, add `--yes` to agree."
    return NextStep(command="healthd recover", text=text)


def _by_hand(finding: ReportedFinding) -> str:
    return f"{finding.message} {finding.advice}".strip()
