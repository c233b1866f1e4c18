"""Run every check. Nothing in the workspace is written."""

from healthd.app.guard import Guard
from healthd.app.reporting import merge
from healthd.app.session import Session
from healthd.model.report import Report
from healthd.store.pruning import tidy_if_due
from healthd.workspace.worktrees import twins_of


def diagnose(session: Session) -> Report:
    for guard in session.guards:
        guard.examine()
    tidy_if_due(session.store)
    return session.publish()


def diagnose_all(session: Session) -> tuple[Report, list[Report]]:
    """This workspace and every registered one, with its worktrees: all in one report, and each in its own."""
    reports = [diagnose(session)]
    registered = session.store.registry.registered()
    for root in dict.fromkeys(one for top in registered for one in (top, *twins_of(top, session.store))):
        if root != session.root:
            guard = Guard(session.store, root, lenient=True)
            guard.examine()
            reports.append(guard.publish())
    return merge(reports), reports
