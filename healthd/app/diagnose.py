"""Run every check. Nothing in the workspace is written."""

from collections.abc import Sequence

from healthd.app.guard import Guard
from healthd.app.reporting import merge
from healthd.app.session import Session
from healthd.app.whereabouts import look_for_registered
from healthd.checks.servers import HANDSHAKES, check_handshakes
from healthd.model.report import Report
from healthd.store.pruning import tidy_if_due
from healthd.system import progress
from healthd.workspace.worktrees import twins_of


def diagnose(session: Session, *, deep: bool = False) -> Report:
    if deep:
        _shake_hands(session.guards)
    for guard in session.guards:
        guard.examine()
    tidy_if_due(session.store)
    return session.publish()


def diagnose_all(session: Session, *, deep: bool = False) -> tuple[Report, list[Report]]:
    """This workspace and every registered one, with its worktrees: all in one report, and each in its own."""
    look_for_registered(session.store)
    registered = session.store.registry.registered()
    roots = dict.fromkeys(one for top in registered for one in (top, *twins_of(top, session.store)))
    others = [Guard(session.store, root, lenient=True) for root in roots if root != session.root]
    for guard in others:
        guard.scope.home = session.workspace.scope.home
    if deep:
        _shake_hands([*session.guards, *others])
    reports = [diagnose(session)]
    for _ in progress.each(f"Checking {len(others):,} workspaces", range(len(others))):
        (guard := others.pop(0)).examine()
        reports.append(guard.publish())
    return merge(reports), reports


def _shake_hands(guards: Sequence[Guard]) -> None:
    """With the servers of all scopes at once. The checks that follow report what came of it."""
    from healthd.memory.health import expire
    from healthd.servers.configured import for_handshakes, memory_servers
    from healthd.servers.handshakes import shake_hands

    # Settings that do not load may be the ones that forbid this.
    scopes = [one.scope for one in guards if one.scope.has_settings and one.runner.survey()]
    scopes = [scope for scope in scopes if check_handshakes.is_enabled(scope.settings)]
    for scope in scopes:
        for of_memory in memory_servers(scope).values():
            expire(of_memory.state_in(scope))
    servers = [(one, check_handshakes.timeout_in(scope.settings)) for scope in scopes for one in for_handshakes(scope)]
    for (server, _), finding in zip(servers, shake_hands(servers), strict=True):
        HANDSHAKES[server.scope][server.key] = finding
