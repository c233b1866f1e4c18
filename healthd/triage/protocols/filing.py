"""Write an error's progress and outcome to each protocol's file that is in use here."""

import functools
from collections.abc import Sequence
from pathlib import Path

from healthd.agents import all_agents
from healthd.errors import HealthdError
from healthd.layouts import protocols
from healthd.recovery.policy import Cause
from healthd.triage.blocked_report import headline, one_line
from healthd.triage.ledger import RESOLVED, Attempt, Case, Ledger
from healthd.triage.protocols import goodvibes, self_recovery, wren
from healthd.triage.protocols.editing import Edit, update
from healthd.workspace.scope import Scope


def solutions_file(root: Path) -> str | None:
    present = [name for name in protocols.SOLUTIONS if (root / name).exists()]
    current = protocols.SOLUTIONS[0]
    return present[0] if present else current if (root / current).parent.is_dir() else None


def state_file(home: Scope | None) -> Path | None:
    paths = [path for agent in all_agents() for path in agent.recovery_states(home.root)] if home else []
    return next((path for path in paths if path.parent.is_dir()), None)


class Filing:
    def __init__(self, scope: Scope, home: Scope | None, notes: list[str]) -> None:
        self._scope = scope
        self._home = home
        self._notes = notes
        self._refused: set[Path] = set()
        self.written: list[str] = []

    def registries_for(self, case: Case) -> list[str]:
        root = self._scope.root
        names = [name for name in (protocols.FAILURES, protocols.ERROR_LOG) if (root / name).parent.is_dir()]
        solutions = solutions_file(root) if case.state == RESOLVED and case.wren else None
        return [*names, solutions] if solutions else names

    def file_outcome(self, case: Case, attempts: Sequence[Attempt]) -> list[str]:
        """Returns the files that could not take it yet."""
        edits: dict[str, Edit] = {
            protocols.FAILURES: functools.partial(goodvibes.failures_with, case=case),
            protocols.ERROR_LOG: functools.partial(goodvibes.log_with, case=case),
        }
        solved = functools.partial(wren.with_success, case=case, level=attempts[-1].level if attempts else 1)
        wanted = [name for name in case.unfiled if (self._scope.root / name).parent.is_dir()]
        later = " healthd keeps the entry, and tries again next time."
        return [name for name in wanted if not self._update(self._scope, name, edits.get(name, solved), case, later)]

    def file_failure(self, case: Case, attempt: Attempt) -> None:
        name = solutions_file(self._scope.root)
        if name and (self._scope.root / name).exists():
            self._update(self._scope, name, lambda before: wren.with_failure(before, case, attempt.strategy), case)

    def file_progress(self, progress: self_recovery.Progress, ledger: Ledger) -> None:
        if self._home and (path := state_file(self._home)):
            others = set(map(one_line, ledger.tried_on_others(progress.case)))
            edit = functools.partial(self_recovery.with_progress, progress=progress, tried_on_others=others)
            self._update(self._home, path, edit, progress.case)

    def _update(self, scope: Scope, name: str | Path, edit: Edit, case: Case, later: str = "") -> bool:
        path = scope.root / name
        if path in self._refused:
            return False
        try:
            if update(scope, path, edit, f"Record an error as {case.state}: {headline(case)}"):
                self.written.append(str(path))
        except HealthdError as error:
            # What the settings forbid is no news, and is not kept for later.
            if error.code == Cause.FORBIDDEN:
                return True
            self._refused.add(path)
            self._notes.append(f"{scope.show(path)} was not updated. {error}{later}")
            return False
        return True
