"""The daemon's log: one masked, printable line for each thing that happened, however many files it touched."""

import logging
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from healthd.model import Finding, Subject
from healthd.model.codes.guard import SETTINGS_INVALID, WORKSPACE_GONE
from healthd.model.report import Action, Report, ReportedFinding
from healthd.model.wording import counted
from healthd.redact import mask, printable

_SYSLOG_LEVELS = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}
_FEW_NOTES = 3
"""A healthy daemon, which has no more than these to tell, does not load the code that groups."""
_log = logging.getLogger(__name__)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = printable(mask(super().format(record)), keep="\n" if record.exc_info else "")
        if goes_to_journal():
            return f"<{_SYSLOG_LEVELS.get(record.levelno, 3)}>{text}"
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {text}"


def goes_to_journal() -> bool:
    return bool(os.environ.get("JOURNAL_STREAM"))


def start_logging(verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("healthd").setLevel(logging.DEBUG if verbose else logging.INFO)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    # A full disk under the log must not stop a repair.
    logging.raiseExceptions = False


def log_news(before: Report | None, now: Report) -> None:
    known = {(finding.code, finding.path) for finding in before.findings} if before else set()
    if gone := next((finding for finding in now.findings if finding.code == WORKSPACE_GONE.name), None):
        if (gone.code, gone.path) not in known:
            _log.warning("%s %s %s [%s]", gone.message, gone.impact, gone.advice, gone.code)
        return
    # The supervisor tells of bad settings, once for all workspaces.
    new = [one for one in now.findings if (one.code, one.path) not in known and one.code != SETTINGS_INVALID.name]
    if any(one.severity != "info" for one in new) or len(new) > _FEW_NOTES:
        _log_in_groups(now, new)
    else:
        for finding in new:
            _log.info("%s: %s [%s]", now.workspace, finding.message, finding.code)
    if now.files and (before is None or before.status != now.status):
        _log.info("%s is %s, with %s under guard.", now.workspace, now.status, counted(now.files, "file"))


def _log_in_groups(report: Report, new: Sequence[ReportedFinding]) -> None:
    from healthd.model.groups import TROUBLES, group_findings

    groups = group_findings(new)
    for group in groups:
        level = logging.WARNING if group.severity in TROUBLES else logging.INFO
        _log.log(level, "%s: %s [%s]", report.workspace, group.message, ", ".join(group.codes))
        for finding in group.findings if group.findings[1:] else ():
            _log.debug("%s: %s [%s]", report.workspace, finding.message, finding.code)
    if troubles := [group for group in groups if group.severity in TROUBLES]:
        verb = "recover" if any(group.offers for group in troubles) else "diagnose"
        _log.info("Next step: healthd %s %s", verb, shlex.quote(report.workspace))


def log_repairs(root: Path, repairs: Sequence[tuple[Finding, Action]]) -> None:
    """Those of one pass, each with its last action."""
    from healthd.model.groups import ActionGroup, alike, headline

    def facts(repair: tuple[Finding, Action]) -> tuple[str, str, Subject | None]:
        return repair[0].code.name, repair[0].severity, repair[0].subject

    for some in alike(repairs, facts):
        fault = headline([finding.message for finding, _ in some], [finding.subject for finding, _ in some])
        _log.info("%s: %s Done: %s", root, fault, ActionGroup([[action] for _, action in some]).summary)
        for finding, action in some if some[1:] else ():
            _log.debug("%s: %s %s", root, finding.message, ActionGroup([[action]]).summary)
