"""Post each scope's latest state, for `healthd status`."""

import time

from healthd.model.report import Report
from healthd.store.status_files import scope_id
from healthd.workspace.scope import Scope


def post(scope: Scope, report: Report) -> None:
    pending = [
        {"code": finding.code, "path": finding.path, "remedy": offer.name, "summary": offer.summary}
        for finding in report.findings
        for offer in finding.remedies[:1]
        if offer.consent and offer.recommended
    ]
    facts = {
        "status": report.status,
        "files": report.files,
        "checked_at": time.time(),
        "pending_consents": pending,
    }
    if report.files or scope.store.status_files.read(scope_id(scope.key)) or scope.switches.registered:
        scope.store.status_files.post(scope_id(scope.key), facts)
