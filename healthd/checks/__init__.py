"""One module for each check. A check reads, and reports findings; it never changes a workspace."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from healthd.model import Finding, Role
from healthd.modules import instances_in
from healthd.settings import Settings
from healthd.settings.tables import CheckSettings
from healthd.workspace.scope import Scope

_ORDER = (
    *("disk", "elsewhere", "config", "personas", "resources", "state", "growth", "prefixes", "release", "programs"),
    *("locks", "memory", "own-locks", "permissions", "references", "forecast", "queue_forecast", "risks", "structure"),
    *("transcripts", "worktree", "writability", "asking"),
)
"""`recover` acts on findings in the order of their checks. A check that is not named here comes last."""


@dataclass(frozen=True)
class Check:
    """Written as a decorator on the function that runs it, whose docstring is its `meaning` in the reference."""

    name: str
    area: str
    """The capability that a report counts it towards. `[checks.X]` in the settings takes a name or an area."""
    meaning: str = ""
    run: Callable[[Scope], Iterable[Finding]] = lambda _: ()
    roles: tuple[Role, ...] = ()
    """Files of these roles are judged for damage, on schedule and whenever one changes."""
    applies: Callable[[Scope], bool] = lambda _: True
    interval: float = 60
    timeout: float = 20
    after_change: bool = False
    """Also runs soon after any guarded file changes. Every check runs again after a new survey."""
    slow: bool = False
    """It waits on something outside, so the daemon runs it apart from the files, and on schedule only.

    With `after_change` too, it goes by what was found in the files, and so runs after them, and again after a repair.
    """

    def __call__(self, run: Callable[[Scope], Iterable[Finding]]) -> "Check":
        return replace(self, run=run, meaning=run.__doc__ or "")

    def is_enabled(self, settings: Settings) -> bool:
        return all(own.enabled for own in self._own(settings))

    def interval_in(self, settings: Settings) -> float:
        return next((own.interval for own in self._own(settings) if own.interval), self.interval)

    def timeout_in(self, settings: Settings) -> float:
        return next((own.timeout for own in self._own(settings) if own.timeout), self.timeout)

    def _own(self, settings: Settings) -> list[CheckSettings]:
        return [settings.checks[key] for key in (self.name, self.area) if key in settings.checks]


@functools.cache
def all_checks() -> Sequence[Check]:
    places = {name: place for place, name in enumerate(_ORDER)}
    return sorted(instances_in(__name__, Check), key=lambda check: (places.get(check.name, len(places)), check.name))
