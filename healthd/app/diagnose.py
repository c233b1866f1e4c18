"""Run every check. Nothing in the workspace is written."""

from healthd.app.guard import Guard
from healthd.app.reporting import merge
from healthd.app.session import Session
from healthd.app.upkeep import tidy_if_due
from healthd.model.report import Report


def diagnose(session: Session) -> Report:
    for guard in session.guards:
        guard.examine()
    tidy_if_due(session.store)
    return session.publish()


def diagnose_all(session: Session) -> tuple[Report, list[Report]]:
    """This workspace and every registered one: all in one report, and each in its own."""
    reports = [diagnose(session)]
    for root in session.store.registry.registered():
        if root != session.root:
            guard = Guard(session.store, root, lenient=True)
            guard.examine()
            reports.append(guard.publish())
    return merge(reports), reports
