"""A report, in words that a newcomer can act on. It fits a screen, unless `--verbose` asks for all of it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from healthd.agents import all_agents
from healthd.cli.common import COLOURS, emit_json, has_verbose_flag, say, wants_all, wants_json
from healthd.cli.next_command import next_lines, place_of
from healthd.cli.screen import COLUMNS, ROWS, Block, Fitted, Line, cut, fit, rows_of, show_lines
from healthd.model.groups import TROUBLES, ActionGroup, FindingGroup, group_actions, group_findings, recommended
from healthd.model.report import Action, Offer, Report, ReportedFinding, as_acts
from healthd.model.wording import counted, listed
from healthd.redact import printable

_OUTCOMES = {"applied": "Done", "planned": "Would do", "needs_consent": "Needs consent", "failed": "Failed"}
_PATHS_SHOWN = 5
_DIFFS_SHOWN = 3
_WITH_ITS_FIX = 3
"""Of the ways to tell a finding, the first that has both its impact and its fix."""
_FEWEST_ROWS_OF_ACTIONS = 7
_FEWEST_ROWS_OF_FINDINGS = 3
_FEWEST_ROWS_OF_DIFFS = 6
_FEW_TROUBLES = 2
"""So few keep what it takes to mend them by hand, even if that runs past the screen."""
_OF_BMAD = ("personas", "resources")
_CODES_OF_BMAD = ("persona.", "task.", "template.", "checklist.", "resource.")
_UNLIMITED = 10**9


def show_report(report: Report) -> int:
    """Returns the exit status."""
    if wants_json():
        emit_json(report.model_dump())
    else:
        show_lines(report_lines(report))
    return report.exit_status


def report_lines(report: Report, *, with_next_step: bool = True) -> list[Line]:
    head = _head(report)
    groups = [FindingGroup([one]) for one in report.findings] if wants_all() else group_findings(report.findings)
    troubles = sum(group.severity in TROUBLES for group in groups)
    kept = troubles if troubles <= _FEW_TROUBLES else 0
    blocks = [_finding_block(group, report, by_hand=index < kept) for index, group in enumerate(groups)]
    ending = next_lines(report, is_whole=False) if with_next_step else []
    # The rest is for two blank lines, and the word on `--verbose`.
    room = _UNLIMITED if wants_all() else ROWS - rows_of([*head, *ending]) - 3
    wanted = sum(rows_of(block[_WITH_ITS_FIX if index == 0 else 0]) for index, block in enumerate(blocks))
    if click.get_current_context().params.get("dry_run"):
        least = sum(rows_of(block[0]) for block in blocks[:kept]) + bool(blocks[kept:])
        wanted = min(wanted, max(least, _FEWEST_ROWS_OF_FINDINGS))
    done = _action_lines(report.actions, report.workspace, max(room - wanted - 1, _FEWEST_ROWS_OF_ACTIONS))
    room -= rows_of(done.lines) + bool(done.lines)
    # What waits for consent has been told above already.
    first_from = 0 if done.lines else _WITH_ITS_FIX
    found = fit(blocks, room, urgent=troubles or None, first_from=first_from, kept=kept or 1)
    body = [*found.lines, *_left_out(groups[len(groups) - found.left_out :])]
    is_whole = found.is_whole and all(len(group.findings) == 1 for group in groups)
    ending = next_lines(report, is_whole=is_whole) if with_next_step else []
    if not (is_whole and done.is_whole) and not any("--verbose" in line.text for line in ending):
        ending = [_where_the_rest_is(report.actions, has_findings=not is_whole), *ending]
    return [*done.lines, *_gap(done.lines), *head, *_gap(body), *body, *_gap(ending), *ending]


def heading_of(report: Report) -> str:
    mode = ", in safe mode" if report.mode == "safe" else ""
    guarded = f" ({counted(report.files, 'file')}: {', '.join(report.layouts)})" if report.files else ""
    return f"{report.workspace} is {report.status}{mode}{guarded}."


def _head(report: Report) -> list[Line]:
    found, tried = report.capabilities, {one.check for one in report.findings if one.severity == "unknown"}
    areas = {
        "Working": found.working,
        "Limited": found.limited,
        "Unavailable": found.unavailable,
        "Could not check": [area for area in found.unchecked if area in tried],
        "Not fully checked": [area for area in found.unchecked if area not in tried],
    }
    if _is_of_agents(report):
        _rename_areas(areas)
    lines: list[str] = []
    for part in (f"  {label}: {', '.join(names)}." for label, names in areas.items() if names):
        if lines and len(lines[-1] + part) <= COLUMNS:
            lines[-1] += part[1:]
        else:
            lines.append(part)
    return [Line(heading_of(report), COLOURS[report.status], bold=True), *map(Line, lines)]


def _is_of_agents(report: Report) -> bool:
    return bool(report.layouts) and {agent.name for agent in all_agents()}.issuperset(report.layouts)


def _rename_areas(areas: dict[str, list[str]]) -> None:
    """Agents have no personas or resources. Both are their "files", which are as well as the worse of the two."""
    is_told = False
    for label in ("Unavailable", "Limited", "Could not check", "Not fully checked", "Working"):
        others = [area for area in areas[label] if area not in _OF_BMAD]
        has_files = others != areas[label]
        areas[label] = [*others, "files"] if has_files and not is_told else others
        is_told |= has_files


def _finding_block(group: FindingGroup, report: Report, *, by_hand: bool) -> Block:
    first, colour, is_one = group.findings[0], COLOURS.get(group.severity), len(group.findings) == 1
    said = f"{group.severity.upper()} {group.message}"
    heading = [Line(said + _codes(group, report), colour)]
    impact, advice = _detail("Impact", group.impact), _detail("What to do", first.advice)
    if not is_one and first.advice and any(one.advice != first.advice for one in group.findings):
        advice = _detail("For the first", first.advice)
    fix = _detail("Fix", group.fix) or advice
    ways = [[Line(cut(said), colour)], heading, [*heading, *fix], [*heading, *impact, *fix]]
    if not is_one:
        return ways
    besides = [Line(f"  {first.advice}")] if group.fix and first.advice else []
    fullest = [*heading, *impact, *_remedies(group, report.workspace), *(besides if group.fix else advice)]
    if not by_hand:
        return [*ways, [*heading, *impact, *fix, *besides], fullest]
    # Where a slip has two readings, only a remedy says where they are.
    places = [one for one in first.remedies if re.search(r"line \d+, column \d+", one.expected)]
    best, place = recommended(first), min(places, key=lambda one: len(one.expected), default=None)
    needed = [*(_offer_lines(group, place, report.workspace) if place else ()), *(besides if best else advice)]
    rest = [*(fix if best and place is not best else ()), *needed]
    return [[*heading, *needed], [*heading, *needed], [*heading, *rest], [*heading, *impact, *rest], fullest]


def _codes(group: FindingGroup, report: Report) -> str:
    """A skill's code may be `task.empty`. Such codes are BMAD's words, so they are left to --verbose and --json."""
    has_own_word = any(one.subject and (one.subject.agent or one.subject.name) for one in group.findings)
    hidden = _CODES_OF_BMAD if (has_own_word or _is_of_agents(report)) and not wants_all() else ()
    return "" if any(code.startswith(hidden) for code in group.codes) else f" [{', '.join(group.codes)}]"


def _remedies(group: FindingGroup, workspace: str) -> list[Line]:
    finding = group.findings[0]
    offers = sorted(finding.remedies, key=lambda offer: offer is not recommended(finding))
    return [line for offer in offers for line in _offer_lines(group, offer, workspace)]


def _offer_lines(group: FindingGroup, offer: Offer, workspace: str) -> list[Line]:
    finding = group.findings[0]
    if offer is recommended(finding):
        asks = f" It asks first, because {offer.why_ask}." if offer.why_ask else ""
        return _detail("Fix", f"{group.fix} {offer.expected}{asks}")
    command = _command_for(finding, offer.name, workspace)
    return [*_detail("Alternative", f"{offer.summary} {offer.expected}"), *_detail("  To choose it", command)]


def _command_for(finding: ReportedFinding, remedy: str, workspace: str) -> str:
    chosen = ["--only", finding.path or finding.code, "--remedy", remedy]
    return shlex.join(["healthd", "recover", *place_of(workspace), *chosen])


def _left_out(groups: Sequence[FindingGroup]) -> list[Line]:
    severities = [str(one.severity) for group in groups for one in group.findings]
    counts = [f"{severities.count(one):,} {one}" for one in dict.fromkeys(severities)]
    return [Line(f"... and {counted(len(severities), 'more finding')}: {listed(counts, 4)}.")] if groups else []


def _where_the_rest_is(actions: Sequence[Action], *, has_findings: bool) -> Line:
    if has_verbose_flag() and all(one.outcome != "applied" for one in actions):
        return Line("Add --verbose for every detail.")
    commands = ["`healthd history`"] * bool(actions) + ["`healthd diagnose --verbose`"] * has_findings
    return Line(f"For every detail, see {listed(commands)}.")


def show_changes(workspace: Path, actions: list[Action], closing: str = "") -> None:
    """For a command that changes files, but makes no report."""
    if wants_json():
        emit_json({"workspace": str(workspace), "actions": [action.model_dump() for action in actions]})
        return
    show_actions(actions, workspace)
    if closing:
        say(closing)


def show_actions(actions: list[Action], workspace: Path | None = None, *, rows: int = ROWS - 2) -> None:
    """A command with no `--verbose` shows each one, since it may be a plan that someone is to agree to."""
    done = _action_lines(actions, workspace, rows) if has_verbose_flag() else _each_action(actions, workspace)
    rest = [] if done.is_whole else [_where_the_rest_is(actions, has_findings=False)]
    show_lines([*done.lines, *rest, *_gap(actions)])


def _each_action(actions: Sequence[Action], workspace: Path | str | None) -> Fitted:
    fitted = fit([_action_block(ActionGroup([act]), workspace) for act in as_acts(actions)], _UNLIMITED)
    return Fitted([*fitted.lines, *_diffs(actions, _UNLIMITED).lines], is_whole=True)


def _action_lines(actions: Sequence[Action], workspace: Path | str | None, rows: int) -> Fitted:
    if wants_all():
        return _each_action(actions, workspace)
    groups = group_actions(_first_choices(actions))
    blocks = [_action_block(group, workspace) for group in groups]
    if sum(rows_of(block[0]) for block in blocks) > rows:
        # What was not done must not be what is left out.
        order = sorted(range(len(groups)), key=lambda index: groups[index].acts[0][0].outcome != "failed")
        groups, blocks = [groups[index] for index in order], [blocks[index] for index in order]
    # One or two are told in full, with what they lost and their backups.
    fitted = fit(blocks, _UNLIMITED if len(actions) < _DIFFS_SHOWN else rows, first_from=2)
    outcomes = [act[0].outcome for group in groups[len(groups) - fitted.left_out :] for act in group.acts]
    counts = [f"{_OUTCOMES[one].lower()}: {outcomes.count(one):,}" for one in dict.fromkeys(outcomes)]
    more = [Line(f"... and {len(outcomes):,} more ({', '.join(counts)}).")] if outcomes else []
    has_all = all(len(group.acts) == 1 and not group.actions[_PATHS_SHOWN:] for group in groups)
    diffs = _diffs(actions, rows - rows_of([*fitted.lines, *more]) if has_verbose_flag() else _UNLIMITED)
    return Fitted([*fitted.lines, *more, *diffs.lines], fitted.is_whole and has_all and diffs.is_whole)


def _first_choices(actions: Sequence[Action]) -> list[Action]:
    """While the best repair of a finding waits for consent, so do those that would be tried after it."""
    best: dict[tuple[str, str | None], str] = {}
    return [
        one
        for one in actions
        if one.outcome != "needs_consent" or best.setdefault((one.code, one.path), one.remedy) == one.remedy
    ]


def _action_block(group: ActionGroup, workspace: Path | str | None) -> Block:
    actions, last = group.actions, group.acts[0][-1]
    said, colour = f"{_OUTCOMES[last.outcome]}: {group.summary}", COLOURS[last.outcome]
    lost = list(dict.fromkeys(part for act in group.acts for part in act[-1].lost))
    if lost[_PATHS_SHOWN:] and not wants_all():
        lost[_PATHS_SHOWN:] = [f"and {len(lost) - _PATHS_SHOWN:,} more"]
    heading = [Line(said, colour)]
    needed = [
        *_detail("Because", last.reason),
        *_detail("Lost" if last.outcome == "applied" else "Would lose", "; ".join(lost)),
        *_detail("Undo", last.id and _undo_command(group, workspace)),
    ]
    paths = path_lines(list(dict.fromkeys(one.path or "" for one in actions))) if actions[1:] else []
    backup = _detail("Backup", None if actions[1:] else last.backup)
    shortest = heading if group.acts[1:] else [Line(cut(said), colour)]
    return [shortest, heading, [*heading, *needed], [*heading, *paths, *needed, *backup]]


def _undo_command(group: ActionGroup, workspace: Path | str | None) -> str:
    action, place = group.acts[0][-1], place_of(workspace) if workspace else []
    there = f" -C {shlex.quote(place[0])}" if place else ""
    if len(group.actions) == 1 and not action.summary.startswith("Take back the accept"):
        return f"healthd undo {action.id}{there}"
    if action.remedy == "undo":
        return ""
    return f"healthd undo{there}" if len(group.acts) == 1 else f"`healthd undo{there}` takes back the latest act."


def _diffs(actions: Sequence[Action], rows: int) -> Fitted:
    """If they do not fit, each gets its share of the rows, for the lines that change."""
    texts = dict.fromkeys(one.diff for one in actions if one.diff)
    diffs = [text.replace("\r\n", "\n").rstrip("\n").split("\n") for text in texts]
    if diffs[_DIFFS_SHOWN:] and rows < _UNLIMITED:
        return Fitted([], is_whole=False)
    whole, rows = [Line(line) for diff in diffs for line in diff], max(rows, _FEWEST_ROWS_OF_DIFFS)
    if rows_of(whole) <= rows:
        return Fitted(whole, is_whole=True)
    return Fitted([line for diff in diffs for line in _abridged(diff, max(rows // len(diffs), 3))], is_whole=False)


def _abridged(diff: Sequence[str], rows: int) -> list[Line]:
    is_unified = diff[0].startswith("--- ")
    lines = [line for line in diff[1:] if line.startswith(("+", "-"))] if is_unified else list(diff)
    if lines[rows:]:
        lines[rows - 1 :] = [f"... and {len(lines) - rows + 1:,} more lines."]
    return [Line(line if len(line) <= COLUMNS else f"{line[: COLUMNS - 3]}...") for line in lines]


def path_lines(paths: Sequence[str]) -> list[Line]:
    shown = paths if wants_all() else paths[:_PATHS_SHOWN]
    more = [Line(f"  ... and {len(paths) - len(shown):,} more.")] * (len(paths) > len(shown))
    return [*(Line(f"  {printable(path)}") for path in shown), *more]


def _detail(label: str, text: str | None) -> list[Line]:
    return [Line(f"  {label}: {text}")] if text else []


def _gap(before_or_after: Sequence[object]) -> list[Line]:
    return [Line()] if before_or_after else []
