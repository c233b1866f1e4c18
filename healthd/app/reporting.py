"""Turn findings and their plans into the report."""

import re
import shlex
from collections.abc import Iterable, Sequence

from healthd.app.next_steps import FALLBACK, next_steps
from healthd.model import Damage, Role, Severity
from healthd.model.codes import guard, limits, system, transcripts
from healthd.model.codes.files import FILE_CODES, NEED_A_COPY
from healthd.model.report import Action, Capabilities, Offer, Report, ReportedFinding, Status
from healthd.recovery.consent import fingerprint_of
from healthd.recovery.planning import Plan
from healthd.workspace.scope import Scope

_GRAVEST_FIRST = (Severity.CRITICAL, Severity.WARNING, Severity.UNKNOWN, Severity.INFO)
_USUAL_ORDER = ("config", "personas", "resources", "memory", "state", "disk", "permissions")
_LEAVE_UNCHECKED = (transcripts.TRANSCRIPTS_SKIMMED.name, transcripts.TRANSCRIPT_LIVE.name)
"""They are only `info`, yet do not let their area count as working."""
_THE_AGENT = r"\b(?:[Tt]he|Its) agent\b"
_TOO_LARGE = (limits.CONFIG_TOO_LARGE.name, transcripts.TRANSCRIPT_TOO_LARGE.name)
_FOLLOW_FROM_SIZE = (FILE_CODES[Role.CONFIG, Damage.UNCHECKED].name, system.GROWING.name, system.HOG.name)


def build_report(
    scope: Scope, plans: Sequence[Plan], areas: set[str], actions: Sequence[Action], unchecked: Iterable[str] = ()
) -> Report:
    """`unchecked` are the areas that were not wholly checked, though no finding says so."""
    inventory = scope.inventory if scope.is_surveyed else None
    return _report(
        str(scope.root),
        [_reported(plan) for plan in plans],
        areas,
        unchecked,
        inventory.layouts if inventory else [],
        len(inventory.resources) if inventory else 0,
        actions,
        any(map(_safe_mode_helps, plans)),
    )


def merge(reports: Sequence[Report]) -> Report:
    """One report, named after the first. What several have in common appears once."""
    findings = {(one.code, one.path, one.message): one for report in reports for one in report.findings}
    return _report(
        reports[0].workspace,
        list(findings.values()),
        {area for report in reports for areas in vars(report.capabilities).values() for area in areas},
        [area for report in reports for area in report.capabilities.unchecked],
        list(dict.fromkeys(layout for report in reports for layout in report.layouts)),
        sum(report.files for report in reports),
        [action for report in reports for action in report.actions],
        any(step.command == FALLBACK for report in reports for step in report.next_steps),
    )


def _report(
    workspace: str,
    findings: list[ReportedFinding],
    areas: set[str],
    unchecked: Iterable[str],
    layouts: list[str],
    files: int,
    actions: Sequence[Action],
    safe_mode_helps: bool,
) -> Report:
    too_large = {one.path for one in findings if one.code in _TOO_LARGE}
    findings = [one for one in findings if not (one.path in too_large and one.code in _FOLLOW_FROM_SIZE)]
    findings.sort(key=lambda finding: (_GRAVEST_FIRST.index(finding.severity), finding.path or "", finding.code))
    severities = {finding.severity for finding in findings}
    status: Status = "degraded" if Severity.WARNING in severities else "healthy"
    is_safe = any(finding.code == guard.SAFE_MODE.name for finding in findings)
    return Report(
        workspace=workspace,
        status="critical" if Severity.CRITICAL in severities else status,
        mode="safe" if is_safe else "normal",
        layouts=layouts,
        files=files,
        capabilities=_capabilities(findings, areas, unchecked),
        findings=findings,
        actions=list(actions),
        next_steps=next_steps(findings, safe_mode_helps),
    )


def _capabilities(findings: Sequence[ReportedFinding], areas: set[str], gaps: Iterable[str]) -> Capabilities:
    gravest = dict.fromkeys(areas, Severity.INFO) | dict.fromkeys(gaps, Severity.UNKNOWN)
    gravest |= {finding.check: Severity.UNKNOWN for finding in findings if finding.code in _LEAVE_UNCHECKED}
    gravest.pop("workspace", None)
    for finding in findings:
        counts = finding.check != "workspace" and finding.severity is not Severity.INFO
        if counts or finding.severity is Severity.UNKNOWN:
            known = gravest.get(finding.check, Severity.INFO)
            gravest[finding.check] = min(known, finding.severity, key=_GRAVEST_FIRST.index)
    ordered = [area for area in dict.fromkeys([*_USUAL_ORDER, *sorted(gravest)]) if area in gravest]
    unavailable, limited, unchecked, working = (
        [area for area in ordered if gravest[area] is severity] for severity in _GRAVEST_FIRST
    )
    return Capabilities(working=working, limited=limited, unavailable=unavailable, unchecked=unchecked)


def _safe_mode_helps(plan: Plan) -> bool:
    if plan.finding.resource is None:
        return False
    # A healthy report has no use for the code that repairs.
    from healthd.recovery.safe_mode import would_help

    return would_help(plan)


def _lack_of_copies(plan: Plan) -> str:
    finding, resource = plan.finding, plan.finding.resource
    needs_one = finding.code.kind in NEED_A_COPY and finding.code.kind != Damage.STAND_IN
    if not needs_one or plan.decisions or resource is None or finding.state is None or _safe_mode_helps(plan):
        return ""
    said = "healthd has no good copy of it, and there is no stand-in that its reader could use."
    if resource.traits.is_listed and resource.role is not Role.RESOURCE and not resource.traits.template:
        said += " Write it anew, or give it a `template` in healthd.toml."
    return said


def _impact(plan: Plan) -> str:
    """With the agent's name, where the path is one agent's."""
    finding, scope = plan.finding, plan.scope
    impact = finding.impact or finding.code.impact
    if not (finding.path and scope.is_surveyed and re.search(_THE_AGENT, impact)):
        return impact
    from healthd.workspace.own_words import agent_of

    agent = agent_of(scope, finding.path, finding.resource)
    return re.sub(_THE_AGENT, agent, impact, count=1) if agent else impact


def _reported(plan: Plan) -> ReportedFinding:
    finding = plan.finding
    advice = finding.advice or finding.code.advice.replace("{path}", shlex.quote(str(finding.path or "")))
    offers = [
        Offer(
            name=proposal.label,
            consent=plan.asks(proposal),
            summary=proposal.summary,
            expected=proposal.expected,
            recommended=proposal.recommended,
            why_ask=plan.decisions[proposal].why,
        )
        for proposal in plan.proposals
    ]
    return ReportedFinding(
        check=finding.check,
        code=finding.code.name,
        severity=finding.severity,
        path=str(finding.path) if finding.path else None,
        message=finding.message,
        impact=_impact(plan),
        advice=f"{plan.obstacle or _lack_of_copies(plan)} {advice}".strip(),
        line=finding.line,
        column=finding.column,
        remedies=offers,
        fingerprint=fingerprint_of(finding),
        subject=finding.subject,
    )
