"""The daemon's log: one masked, printable line for each thing that happened."""

import logging
import os

from healthd.redact import mask, printable

_SYSLOG_LEVELS = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = printable(mask(super().format(record)), keep="\n" if record.exc_info else "")
        if os.environ.get("JOURNAL_STREAM"):
            return f"<{_SYSLOG_LEVELS.get(record.levelno, 3)}>{text}"
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {text}"


def start_logging(verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("healthd").setLevel(logging.DEBUG if verbose else logging.INFO)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    # A full disk under the log must not stop a repair.
    logging.raiseExceptions = False
