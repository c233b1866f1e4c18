"""Pass each report to whatever has subscribed in this process, as the daemon's notices do."""

from collections.abc import Callable

from healthd.app.report_handlers import ReportHandler
from healthd.model.report import Report
from healthd.workspace.scope import Scope

SUBSCRIBERS: list[Callable[[Scope, Report], None]] = []


def _pass_on(scope: Scope, report: Report) -> None:
    for subscriber in SUBSCRIBERS:
        subscriber(scope, report)


HANDLER = ReportHandler("subscribers", _pass_on)
