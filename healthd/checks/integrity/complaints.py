"""A config parses. Turn what its agent has against it into findings that name the key and the consequence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from healthd.checks.integrity.case import Case
from healthd.model import Acceptance, Code, Complaint, Damage, Effect, Finding, FindingWith, Role, Severity
from healthd.model.codes import files
from healthd.redact import printable
from healthd.workspace.verdicts import Verdict

_NAMED = 4


def judge_refusal(case: Case) -> Finding | None:
    """Its agent does not start on it, or ignores all of it."""
    acceptance, verdict = case.resource.traits.acceptance, case.verdict
    if acceptance is None or not (refusals := verdict.refusals):
        return None
    if refusals[0].effect is Effect.STOPS:
        consequence = f"{acceptance.agent} {acceptance.stops}."
    else:
        consequence = f"{acceptance.agent} ignores this whole file{verdict.holds and f', with its {verdict.holds}'}."
    found = case.finding(Damage.INVALID, f"is refused: {_listed(refusals)}")
    finding = _with(case, found.code, f"{found.message} {consequence}", Verdict(tuple(refusals)))
    finding.advice, finding.subject, finding.impact = "Correct it in an editor.", found.subject, found.impact
    if case.resource.traits.is_skipped_if_broken:
        finding.level = Severity.WARNING
    if case.resource.role is Role.CONFIG:
        stops = refusals[0].effect is Effect.STOPS
        finding.impact = f"{acceptance.agent} will {'not work until this is corrected' if stops else 'use none of it'}."
    return finding


def judge_keys(case: Case) -> Iterator[Finding]:
    """What leaves the file a good copy."""
    acceptance, shown = case.resource.traits.acceptance, case.scope.show(case.resource.path)
    if acceptance is None:
        return
    for code, effects in (
        (files.IGNORED_KEY, (Effect.DROPS_KEY, Effect.WARNS)),
        (files.UNCONFIRMED, (Effect.UNSURE,)),
        (files.RETIRED_KEY, (Effect.RETIRED,)),
    ):
        if found := [one for one in case.verdict.complaints if one.effect in effects]:
            finding = _with(case, code, _sentences(acceptance, shown, found), Verdict(tuple(found)))
            is_mere_warning = found[0].effect is Effect.WARNS
            yield replace(finding, impact="The setting may not do what was meant.") if is_mere_warning else finding


def _sentences(acceptance: Acceptance, shown: str, found: Sequence[Complaint]) -> str:
    agent, first, listed = acceptance.agent, found[0], _listed(found)
    them = "it" if len(found) == 1 else "them"
    if first.effect is Effect.UNSURE:
        if failure := next((one for one in found if not one.key and not one.line), None):
            return f"Only healthd's own tables have judged {shown}, because {agent} {failure.problem.rstrip('.')}."
        return f"{agent} complained of a copy of {shown}, perhaps only because it was a copy: {listed}."
    consequence = {Effect.WARNS: f"warns of {them}, and starts", Effect.RETIRED: f"no longer reads {them}"}
    return f"In {shown}, {listed}. {agent} {consequence.get(first.effect, f'starts without {them}')}."


def _listed(complaints: Sequence[Complaint]) -> str:
    by_problem: dict[str, list[str]] = {}
    for one in complaints[:_NAMED]:
        by_problem.setdefault(one.problem.rstrip("."), []).append(one.place)
    named = [
        f"{places[0]} {problem}" + (f", and the same goes for {', '.join(places[1:])}" if places[1:] else "")
        for problem, places in by_problem.items()
    ]
    more = [f"and {len(complaints) - _NAMED:,} more"] * (len(complaints) > _NAMED)
    return printable("; ".join([*named, *more]))


def _with(case: Case, code: Code, message: str, verdict: Verdict) -> Finding:
    resource, line = case.resource, verdict.complaints[0].line
    return FindingWith(code, message, resource.path, None, resource, case.state, line=line, evidence=verdict)
