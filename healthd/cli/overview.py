"""`diagnose --all`: many workspaces on one screen."""

from collections.abc import Sequence

from healthd.cli.common import COLOURS, has_verbose_flag, wants_all
from healthd.cli.next_command import next_lines
from healthd.cli.render import heading_of, report_lines
from healthd.cli.screen import COLUMNS, ROWS, Block, Line, cut, fit, rows_of
from healthd.model.groups import TROUBLES, group_findings
from healthd.model.report import Report
from healthd.model.wording import counted


def overview_lines(reports: Sequence[Report]) -> list[Line]:
    """Gravest first, and the next command is for that one."""
    if len(reports) == 1:
        return report_lines(reports[0])
    reports = sorted(reports, key=lambda report: -report.exit_status)
    each = [line for report in reports for line in (*report_lines(report, with_next_step=False), Line())]
    whole = [*each, *next_lines(reports[0], is_whole=True)]
    if wants_all() or rows_of(whole) <= ROWS:
        return whole
    hint = [Line("Add --verbose for every detail.")] * has_verbose_flag()
    ending = [Line(), *hint, *next_lines(reports[0], is_whole=False)]
    fitted = fit(list(map(_block, reports)), ROWS - rows_of(ending))
    rest = [report.status for report in reports[len(reports) - fitted.left_out :]]
    counts = ", ".join(f"{rest.count(one):,} {one}" for one in dict.fromkeys(rest))
    return [*fitted.lines, *[Line(f"... and {counted(len(rest), 'more workspace')}: {counts}.")] * bool(rest), *ending]


def _block(report: Report) -> Block:
    heading = Line(heading_of(report), COLOURS[report.status], bold=True)
    groups = [one for one in group_findings(report.findings) if one.severity in (*TROUBLES, "unknown")]
    faults = [Line(f"  {cut(f'{one.severity.upper()} {one.message}', COLUMNS - 2)}") for one in groups]
    first = [heading, *faults[:1]]
    return [first if report.exit_status else [heading], first, [heading, *faults]]
