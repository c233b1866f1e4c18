"""All that hears a scope's report, after every pass of any process. Each must be quick when nothing has changed."""

import logging
from collections.abc import Callable

from healthd.app.report_handlers import briefing, lessons, status_files
from healthd.model.report import Report
from healthd.workspace.scope import Scope

SUBSCRIBERS: list[Callable[[Scope, Report], None]] = []
"""Further handlers in this process, such as the daemon's notices."""
_log = logging.getLogger(__name__)


def handle_report(scope: Scope, report: Report) -> None:
    handlers = [("hooks", briefing.post), ("lessons", lessons.learn), ("status", status_files.post)]
    for name, handler in [*handlers, *(("subscribers", one) for one in SUBSCRIBERS)]:
        try:
            handler(scope, report)
        except Exception:
            _log.warning("The %s handler failed.", name, exc_info=_log.isEnabledFor(logging.DEBUG))
