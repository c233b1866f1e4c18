"""A lock that healthd itself left behind is provably nobody's."""

from collections.abc import Iterator
from pathlib import Path

from healthd.model.codes.agents import OWN_LOCK_LEFT
from healthd.model.finding import Finding
from healthd.model.proposal import Proposal, Result
from healthd.remedies.base import Remedy, given
from healthd.system.locks import lock_for, locked
from healthd.workspace.agent_locks import clear_own_lock
from healthd.workspace.scope import Scope

_NAME = "release-own-lock"


def _propose(scope: Scope, finding: Finding, target: Path) -> Iterator[Proposal]:
    lock = finding.path
    if lock is None:
        return

    def release() -> Result:
        with locked(lock_for(scope.store.home, target)):
            clear_own_lock(scope, lock)
        return Result(f"Released {scope.show(lock)}.")

    yield Proposal(_NAME, f"Release {scope.show(lock)}.", "The agent can save its config.", action=release, alters=lock)


REMEDY = Remedy(
    {_NAME: "Release an agent's lock that healthd held when it was stopped."},
    (OWN_LOCK_LEFT.name,),
    given(Path, _propose),
)
