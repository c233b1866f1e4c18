"""Gateways and other services answer."""

import contextlib
from collections.abc import Iterable

from healthd.checks import Check
from healthd.layouts.services import LENDERS, ServiceFinder
from healthd.model import Finding
from healthd.model.codes.services import AREA, TIME_LIMIT
from healthd.modules import instances_in
from healthd.store import StoreError
from healthd.workspace.scope import Scope


def _home_may_have_one(scope: Scope) -> bool:
    with contextlib.suppress(StoreError):
        if scope.store.notes.on(scope.key, LENDERS):
            return True
    return any(any(one.find(scope.root, False)) for one in instances_in("healthd.agents", ServiceFinder))


def _applies(scope: Scope) -> bool:
    """Most scopes have none, and should not pay for loading the services package."""
    if not scope.settings.services and not (scope.is_home and _home_may_have_one(scope)):
        return False
    from healthd.services.listing import services_of

    return bool(services_of(scope))


@Check("services", AREA, applies=_applies, timeout=TIME_LIMIT, after_change=True, slow=True)
def check_services(scope: Scope) -> Iterable[Finding]:
    """Each gateway that is installed or has left its lock, and each `[services]` entry, answers."""
    from healthd.services.findings import findings_of

    return findings_of(scope, check_services.interval_in(scope.settings), check_services.timeout_in(scope.settings))
