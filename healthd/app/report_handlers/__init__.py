"""One module for each party that hears a scope's report, after every pass of any process."""

from collections.abc import Callable
from dataclasses import dataclass

from healthd.model.report import Report
from healthd.modules import instances_in
from healthd.workspace.scope import Scope


@dataclass(frozen=True)
class ReportHandler:
    name: str
    on_report: Callable[[Scope, Report], None]
    """The report is of that scope alone. This runs often, so it must be quick when nothing has changed."""


def all_report_handlers() -> list[ReportHandler]:
    return instances_in(__name__, ReportHandler)
