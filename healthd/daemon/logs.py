"""The daemon's log: one masked, printable line for each thing that happened."""

import collections
import logging
import os

from healthd.model.codes.guard import SETTINGS_INVALID, WORKSPACE_GONE
from healthd.model.report import Report
from healthd.redact import mask, printable

_SYSLOG_LEVELS = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}
_LOGGED_OF_A_KIND = 5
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
    counts: collections.Counter[str] = collections.Counter()
    for finding in now.findings:
        # The supervisor tells of bad settings, once for all workspaces.
        if (finding.code, finding.path) not in known and finding.code != SETTINGS_INVALID.name:
            counts[finding.code] += 1
            if counts[finding.code] <= _LOGGED_OF_A_KIND:
                level = logging.WARNING if finding.severity in ("warning", "critical") else logging.INFO
                _log.log(level, "%s: %s [%s]", now.workspace, finding.message, finding.code)
    for code, count in counts.items():
        if count > _LOGGED_OF_A_KIND:
            _log.info("%s: and %d more. [%s]", now.workspace, count - _LOGGED_OF_A_KIND, code)
    if now.files and (before is None or before.status != now.status):
        _log.info("%s is %s, with %d files under guard.", now.workspace, now.status, now.files)
