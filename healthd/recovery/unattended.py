"""What the daemon may do with nobody asking: pause, safe mode and the breaker."""

import time

from healthd.model.change import Proposal
from healthd.model.finding import Finding
from healthd.store.journal import State
from healthd.store.marks import Label
from healthd.workspace.scope import Scope

BREAKER_SECONDS = 600
BREAKER_REPAIRS = 2


def is_allowed(scope: Scope, finding: Finding) -> bool:
    switches = scope.switches
    if switches.paused:
        return False
    if switches.safe_mode and not (finding.resource and finding.resource.required):
        return False
    return finding.path is None or Label.BREAKER not in scope.store.marks.of(finding.path)


def trips_breaker(scope: Scope, proposal: Proposal) -> bool:
    """Opens the path's breaker if this would be one repair too many."""
    if proposal.change is None:
        return False
    store, path = scope.store, proposal.change.path
    reset = store.marks.of(path).get(Label.RESET)
    since = max(time.time() - BREAKER_SECONDS, reset.at if reset else 0)
    made = sum(entry.by_daemon and entry.state is not State.FAILED for entry in store.journal.of(path, since))
    if made >= BREAKER_REPAIRS:
        store.marks.put(scope.key, path, Label.BREAKER)
    return made >= BREAKER_REPAIRS
