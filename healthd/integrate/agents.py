"""Carry out an integration, or its removal."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from healthd.agents.base import Agent
from healthd.errors import HealthdError
from healthd.integrate.planning import TOPIC, Plan
from healthd.model import Change, Damage, FileState, Finding, Kind, Proposal
from healthd.model.codes.files import BROKEN
from healthd.model.report import Action
from healthd.probes.files import read_state
from healthd.recovery.actions import action_of
from healthd.recovery.settling import remove_empty
from healthd.recovery.swap import Overtaken, missing_folders
from healthd.recovery.writing import Deferred, new_change_set, write
from healthd.store import Label
from healthd.workspace.scope import Scope

_NOT_TO_BUILD_ON = {*BROKEN, Damage.WIPED, Damage.DELETED, Damage.STAND_IN}
_TRIES = 8


class Integrator:
    def __init__(
        self, scope: Scope, agent: Agent, findings: Sequence[Finding], change_set: str, *, remove: bool
    ) -> None:
        self.actions: list[Action] = []
        self.notes: list[str] = []
        self._scope = scope
        self._agent = agent
        self._damage = {one.path: one for one in findings if one.resource and one.code.kind in _NOT_TO_BUILD_ON}
        self._remove = remove
        self._change_set = change_set or new_change_set()

    def run(self) -> None:
        # A running agent rewrites its config all the time, so a plan may go stale.
        overtaken = retry_if_exception_type((Overtaken, Deferred))
        try:
            Retrying(stop=stop_after_attempt(_TRIES), wait=wait_fixed(0.2), retry=overtaken, reraise=True)(self._try)
        except HealthdError as error:
            if not self.actions:
                raise
            message = f"{error} {len(self.actions)} other files are done; run the command again to finish."
            raise HealthdError(error.code, message) from None

    def prepare_removal(self) -> None:
        """Raises HealthdError where `run` would refuse. A config that has lost only healthd's entries is not wiped."""
        plan = Plan(self._scope, self._agent, remove=True)
        for change in plan.changes:
            self._refuse_to_hide_damage(plan, change.path)
        for path in filter(plan.edits, map(Path, plan.record.configs)):
            if self._is_wiped(path) and plan.lacks_only_our_entries(path):
                self._keep_as_good(path, self._damage[path].state)

    def _try(self) -> None:
        scope, name = self._scope, self._agent.name
        plan = Plan(scope, self._agent, remove=self._remove)
        record, self.notes = plan.record, plan.notes
        for change in plan.changes:
            self._refuse_to_hide_damage(plan, change.path)
        if plan.changes and not self._remove:
            new = [folder for change in plan.changes for folder in missing_folders(change.target)]
            record.folders = sorted({*(record.folders or ()), *new})
            record.save(scope, name)
        for change in plan.changes:
            self._apply(change)
            if self._is_wiped(change.path) and plan.edits(change.path):
                self._keep_as_good(change.path, change.after)
        if self._remove:
            folders = self._emptied(plan) if record.folders is None else record.folders
            remove_empty(sorted(folder for folder in folders if os.path.realpath(folder) == folder))
            if record.folders is not None and not plan.out_of_reach():
                scope.store.notes.clear(scope.key, TOPIC, name)

    def _is_wiped(self, path: Path) -> bool:
        finding = self._damage.get(path)
        return finding is not None and finding.code.kind == Damage.WIPED and finding.intent is None

    def _keep_as_good(self, path: Path, expected: FileState | None) -> None:
        """Ends the warning about a config that had lost only healthd's entries."""
        scope, state = self._scope, read_state(path)
        if expected and state.kind is Kind.FILE and state.data == expected.data:
            scope.store.versions.add(scope.key, path, state, None, copy=scope.holds(path.resolve()))

    def _refuse_to_hide_damage(self, plan: Plan, path: Path) -> None:
        """What healthd writes counts as good, so an edit of a wiped file would end the warning."""
        finding = self._damage.get(path)
        if finding and finding.intent is None and not plan.lacks_only_our_entries(path):
            advice = f"Run `healthd recover` first, or `healthd accept {self._scope.show(path)}` if that is intended."
            raise HealthdError("broken_config", f"Nothing was changed. {finding.message} {advice}")

    def _apply(self, change: Change) -> None:
        scope, title = self._scope, self._agent.title
        shown, goes = scope.show(change.path), change.after.kind is Kind.MISSING
        summary = f"Take healthd out of {shown}." if self._remove else f"Add healthd to {shown}."
        if goes or change.before.kind is Kind.MISSING:
            summary = f"Remove {shown}." if goes else f"Create {shown}, for {title}."

        def let_go() -> bool:
            scope.store.marks.put(scope.key, change.path, Label.ACCEPTED, change.after.fingerprint)
            return True

        proposal = Proposal("integrate", summary, change=change)
        # Before, so that a daemon does not bring it back; and after, since a pass in between ends the mark.
        entry = write(scope, proposal, change_set=self._change_set, still_wanted=lambda: not goes or let_go())
        if goes:
            let_go()
        self.actions.append(action_of(entry))

    def _emptied(self, plan: Plan) -> Iterator[str]:
        for change in plan.changes:
            yield from (str(folder) for folder in change.path.parents if self._scope.root in folder.parents)
