"""Remove a lock that its owner left behind, be that an agent or healthd itself."""

import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from healthd.errors import HealthdError
from healthd.model import MISSING, Change, Finding, Proposal, Result, evidence_in
from healthd.model.codes.agents import LOCK_DOUBTFUL, LOCK_STALE, OWN_LOCK_LEFT
from healthd.remedies import given, remedy
from healthd.system.locks import lock_for, locked
from healthd.workspace.agent_locks import clear_own_lock
from healthd.workspace.scope import Scope


@remedy(
    {
        "remove-stale-lock": "Remove a lock whose owner is provably gone.",
        "remove-lock": "Remove a lock that names no owner, or one that cannot be looked up from here.",
    },
    LOCK_STALE,
    LOCK_DOUBTFUL,
)
def remove_lock(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    path, is_proven = finding.path, finding.code is LOCK_STALE
    assert path is not None
    proposal = Proposal(
        "remove-stale-lock" if is_proven else "remove-lock",
        f"Remove the lock {scope.show(path)}.",
        "The agent will be able to take the lock again.",
        why_ask="" if is_proven else "there is no proof that its owner is gone",
    )
    if finding.state:
        yield replace(proposal, change=Change.replace_entry(path, finding.state, MISSING))
    elif (seen := evidence_in(finding, os.stat_result)) and not os.listdir(path):
        expected = f"{proposal.expected} It is an empty folder, so there is nothing to back up, and no undo."
        removal = functools.partial(_remove_folder, path, seen)
        yield replace(proposal, expected=expected, run=removal, alters=path)


def _remove_folder(path: Path, seen: os.stat_result) -> Result:
    now = os.lstat(path)
    if (now.st_ino, now.st_ctime_ns) != (seen.st_ino, seen.st_ctime_ns):
        raise HealthdError("changed", f"{path} has been renewed or taken again, so it was left alone.")
    path.rmdir()
    return Result(f"Removed the empty lock folder {path}.")


@remedy({"release-own-lock": "Release an agent's lock that healthd held when it was stopped."}, OWN_LOCK_LEFT)
@given(Path)
def release_own_lock(scope: Scope, finding: Finding, target: Path) -> Iterator[Proposal]:
    lock = finding.path
    if lock is None:
        return

    def release() -> Result:
        with locked(lock_for(scope.store.home, target)):
            clear_own_lock(scope, lock)
        return Result(f"Released {scope.show(lock)}.")

    yield Proposal(
        "release-own-lock",
        f"Release {scope.show(lock)}.",
        "The agent will be able to save its config.",
        run=release,
        alters=lock,
    )
