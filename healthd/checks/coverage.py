"""Which areas a report may list as working: only those in which every check has had its say."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from healthd.checks import Check, all_checks
from healthd.model import Finding, Role, Severity
from healthd.system.deadline import Attempt
from healthd.workspace import verdicts
from healthd.workspace.scope import Scope

_ADVISERS = ("forecast", "growth", verdicts.ASKING)
"""They explain, foretell or inform what another check of their area finds, so the area is checked without them."""
_APPLIES_SECONDS = 0.5


class Coverage(NamedTuple):
    areas: set[str]
    """Those with something to look at."""
    unchecked: set[str]
    """Those of them in which something went unlooked at or untold, though no finding may say so."""


def coverage_of(
    scope: Scope, applied: Mapping[str, str], has_run: Callable[[Check], bool], untold: Iterable[Finding]
) -> Coverage:
    """`applied` has the area of each check that applied when it last began. `untold` are the ignored findings."""
    unchecked = {finding.check for finding in untold if finding.severity is not Severity.INFO}
    areas = set()
    for check in all_checks():
        if has_run(check) and check.is_enabled(scope.settings):
            areas.update([check.area] * (check.name in applied))
        elif _counts(scope, check) and (check.name in applied or _would_apply(scope, check)):
            unchecked.add(check.area)
    if scope.is_surveyed and verdicts.are_awaited(scope):
        unchecked.add("config")
    # That a worktree lacks no config says nothing where there is none.
    if scope.is_surveyed and not scope.inventory.of_role(Role.CONFIG):
        areas.discard("config")
    return Coverage(areas | unchecked, unchecked)


def _counts(scope: Scope, check: Check) -> bool:
    return scope.is_surveyed and check.area != "workspace" and check.name not in _ADVISERS


def _would_apply(scope: Scope, check: Check) -> bool:
    if check.roles and not scope.inventory.of_role(*check.roles):
        return False
    try:
        return Attempt(lambda: check.applies(scope)).result(_APPLIES_SECONDS)
    except Exception:
        # It may have been switched off because it hangs or fails.
        return True
