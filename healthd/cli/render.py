"""A report, in words that a newcomer can act on."""

import os
import shlex
from pathlib import Path

from healthd.cli.common import counted, emit_json, say, wants_json
from healthd.model.report import Action, Offer, Report, ReportedFinding, as_acts
from healthd.probes.files import is_within, or_none
from healthd.redact import printable

COLOURS = {
    **dict.fromkeys(("healthy", "applied"), "green"),
    **dict.fromkeys(("degraded", "warning", "needs_consent"), "yellow"),
    **dict.fromkeys(("critical", "failed"), "red"),
    **dict.fromkeys(("unknown", "planned"), "cyan"),
}
_OUTCOMES = {"applied": "Done", "planned": "Would do", "needs_consent": "Needs consent", "failed": "Failed"}
_SHOWN_OF_A_KIND = 5
_PATHS_SHOWN = 10


def show_report(report: Report) -> int:
    """Returns the exit status."""
    if wants_json():
        emit_json(report.model_dump())
        return report.exit_status
    show_actions(report.actions)
    mode = ", in safe mode" if report.mode == "safe" else ""
    guarded = f" ({counted(report.files, 'file')}: {', '.join(report.layouts)})" if report.files else ""
    say(f"{printable(report.workspace)} is {report.status}{mode}{guarded}.", COLOURS[report.status], bold=True)
    _show_capabilities(report)
    by_code: dict[str, list[ReportedFinding]] = {}
    for finding in report.findings:
        by_code.setdefault(finding.code, []).append(finding)
    for code, findings in by_code.items():
        for finding in findings[:_SHOWN_OF_A_KIND]:
            _show_finding(finding)
        if len(findings) > _SHOWN_OF_A_KIND:
            say(f"\n... and {len(findings) - _SHOWN_OF_A_KIND} more of {code}; --json lists them all.")
    _show_next_steps(report)
    return report.exit_status


def _show_capabilities(report: Report) -> None:
    found, tried = report.capabilities, {one.check for one in report.findings if one.severity == "unknown"}
    lines = {
        "Working": found.working,
        "Limited": found.limited,
        "Unavailable": found.unavailable,
        "Could not check": [area for area in found.unchecked if area in tried],
        "Not fully checked": [area for area in found.unchecked if area not in tried],
    }
    for label, areas in lines.items():
        if areas:
            say(f"  {label}: {', '.join(areas)}")


def _show_next_steps(report: Report) -> None:
    if report.next_steps:
        say("\nNext steps:", bold=True)
    is_here = is_within(or_none(os.path.realpath, ".") or "", report.workspace)
    for number, step in enumerate(report.next_steps, 1):
        say(f"  {number}. {printable(step.text)}")
        if step.command:
            say(f"     $ {step.command}{'' if is_here else ' ' + printable(shlex.quote(report.workspace))}")


def show_changes(workspace: Path, actions: list[Action], closing: str = "") -> None:
    """For a command that changes files, but makes no report."""
    if wants_json():
        emit_json({"workspace": str(workspace), "actions": [action.model_dump() for action in actions]})
        return
    show_actions(actions)
    if closing:
        say(closing)


def show_actions(actions: list[Action]) -> None:
    for *others, action in as_acts(actions):
        say(f"{_OUTCOMES[action.outcome]}: {printable(action.summary)}", COLOURS[action.outcome])
        if others:
            show_paths(list(dict.fromkeys(one.path or "" for one in (*others, action))))
        _detail("Because", action.reason)
        _detail("Lost", "; ".join(action.lost))
        _detail("Backup", None if others else action.backup)
        _detail("Undo", action.id and _undo_command(action, is_one=not others))
        for diff in [one.diff for one in (*others, action) if one.diff][:_PATHS_SHOWN]:
            say(diff.replace("\r\n", "\n").rstrip("\n"))
    if actions:
        say()


def _undo_command(action: Action, *, is_one: bool) -> str:
    if is_one and not action.summary.startswith("Take back the accept"):
        return f"healthd undo {action.id}"
    return "" if action.remedy == "undo" else "healthd undo"


def show_paths(paths: list[str]) -> None:
    for path in paths[:_PATHS_SHOWN]:
        say(f"  {printable(path)}")
    if paths[_PATHS_SHOWN:]:
        say(f"  ... and {len(paths) - _PATHS_SHOWN:,} more; --json lists them all.")


def _show_finding(finding: ReportedFinding) -> None:
    say()
    say(
        f"{finding.severity.upper()} {printable(finding.message)} [{finding.code}]",
        COLOURS.get(finding.severity),
    )
    _detail("Impact", finding.impact)
    for index, offer in enumerate(finding.remedies):
        is_first_choice = offer.recommended and index == 0
        _detail("Recommended" if is_first_choice else "Alternative", f"{offer.summary} {offer.expected}")
        asks = f"  (asks first: {offer.why_ask})" if offer.why_ask else ""
        _detail("", _command_for(finding, offer, is_first_choice) + asks)
    _detail("Or" if finding.remedies else "What to do", finding.advice)


def _command_for(finding: ReportedFinding, offer: Offer, is_first_choice: bool) -> str:
    chosen = "" if is_first_choice else f" --only {shlex.quote(finding.path or finding.code)} --remedy {offer.name}"
    return f"$ healthd recover{chosen}"


def _detail(label: str, text: str | None) -> None:
    if text:
        say(f"  {label + ':' if label else '':<13}{printable(text)}")
