"""Ask the installed agents about their configs. The check of the configs then reports what they said."""

import time
from collections.abc import Iterable

from fallbacks.editing import MISSING
from healthd.checks import Check
from healthd.model import Finding, Resource, Role
from healthd.probes.files import read_state
from healthd.system import progress
from healthd.workspace import verdicts
from healthd.workspace.scope import Scope
from healthd.workspace.validity import value_in

_LONGEST_ANSWER = 30.0


def _askable(scope: Scope) -> list[tuple[Resource, str]]:
    """Each config, with the program to ask."""
    configs = scope.inventory.of_role(Role.CONFIG)
    return [(one, way.program) for one in configs if (way := one.traits.acceptance) and way.ask]


@Check(
    verdicts.ASKING, "config", applies=lambda scope: bool(_askable(scope)), timeout=120, after_change=True, slow=True
)
def check_asking(scope: Scope) -> Iterable[Finding]:
    """The installed agents are asked whether they accept a copy of each config."""
    # The rest of the time is for cleaning up, so that the check itself does not time out.
    budget = check_asking.timeout_in(scope.settings) * 0.8
    ends, seconds, configs = time.monotonic() + budget, min(_LONGEST_ANSWER, budget / 2), _askable(scope)
    upgraded = verdicts.notice_upgrades(scope, {program for _, program in configs})
    for resource, program in configs:
        if (path := str(resource.path)) in verdicts.UNASKED[scope] or program in upgraded:
            has_time = time.monotonic() + seconds <= ends
            if has_time and (value := value_in(resource, read_state(resource.path).data)) is not MISSING:
                with progress.doing(f"Asking {program} about {scope.show(resource.path)}"):
                    verdicts.ask(scope, resource, value, seconds)
            verdicts.ANSWERED[scope].add(path)
            verdicts.UNASKED[scope].discard(path)
    return ()
