"""All that hears a scope's report, after every pass of any process. Each must be quick when nothing has changed."""

import logging
import time
from collections.abc import Callable

from healthd.app.report_handlers import briefing, lessons
from healthd.model.report import Report
from healthd.store import scope_id
from healthd.workspace.scope import Scope

SUBSCRIBERS: list[Callable[[Scope, Report], None]] = []
"""Further handlers in this process, such as the daemon's notices."""
_log = logging.getLogger(__name__)


def handle_report(scope: Scope, report: Report) -> None:
    handlers = [("hooks", briefing.post), ("lessons", lessons.learn), ("status", _post_status)]
    for name, handler in [*handlers, *(("subscribers", one) for one in SUBSCRIBERS)]:
        try:
            handler(scope, report)
        except Exception:
            _log.warning("The %s handler failed.", name, exc_info=_log.isEnabledFor(logging.DEBUG))


def _post_status(scope: Scope, report: Report) -> None:
    """For `healthd status`."""
    pending = [
        {"code": finding.code, "path": finding.path, "remedy": offer.name, "summary": offer.summary}
        for finding in report.findings
        for offer in finding.remedies[:1]
        if offer.consent and offer.recommended
    ]
    facts = {
        "status": report.status,
        "unchecked": report.capabilities.unchecked,
        "files": report.files,
        "checked_at": time.time(),
        "pending_consents": pending,
    }
    if report.files or scope.store.status_files.read(scope_id(scope.key)) or scope.switches.registered:
        scope.store.status_files.post(scope_id(scope.key), facts)
