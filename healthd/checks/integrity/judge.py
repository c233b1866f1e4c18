"""One pass over some guarded files."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from fallbacks.formats import LimitError
from fallbacks.shapes import is_blank
from fallbacks.stand_ins import is_stand_in
from healthd.checks.integrity.absence import judge_absence
from healthd.checks.integrity.case import Case
from healthd.checks.integrity.damage import judge_damage
from healthd.checks.integrity.outline import Outline
from healthd.checks.integrity.recorder import Recorder
from healthd.checks.integrity.wipes import judge_wipe
from healthd.model.change import OTHER_DAMAGE_PATIENCE
from healthd.model.codes import guard
from healthd.model.codes.files import Damage
from healthd.model.file_state import Kind
from healthd.model.finding import Finding, Intent, Severity
from healthd.model.resource import Resource
from healthd.probes.files import read_state, signature, signature_of
from healthd.probes.git import GitError
from healthd.probes.writers import is_open_for_writing
from healthd.store.marks import Label, PathMarks
from healthd.store.versions import Version
from healthd.workspace.intent import DAY, RenameSearch
from healthd.workspace.scope import Scope

_AT_ONCE = 500


class Judge:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._recorder = Recorder(scope)
        self._outline = Outline(scope)
        self._renames = RenameSearch(scope.root, scope.inventory.folders)
        self._git_answers = True

    def judge(self, resources: Sequence[Resource]) -> dict[str, list[Finding]]:
        """The findings of each file that has any. Healthy files become last good copies."""
        scope, store = self._scope, self._scope.store
        self._notice_new_index()
        due = [resource for resource in resources if not self._is_unchanged(str(resource.path))]
        # Marks are read before the files, so that a mark is never newer than the state it is judged with.
        marks = store.marks.in_scope(scope.key) if len(due) > 1 else {str(r.path): store.marks.of(r.path) for r in due}
        findings = {}
        for start in range(0, len(due), _AT_ONCE):
            some = due[start : start + _AT_ONCE]
            last_good = store.versions.last_good_of([resource.path for resource in some])
            for resource in some:
                name = str(resource.path)
                scope.healthy.pop(name, None)
                case = self._case(resource, last_good.get(name), marks.get(name, {}))
                self._outline.note(case)
                if found := list(self._all(case)):
                    findings[name] = found
        self._recorder.flush()
        self._outline.flush()
        return findings

    def _case(self, resource: Resource, good: Version | None, marks: PathMarks) -> Case:
        scope, path = self._scope, resource.path
        while True:
            state = read_state(path)
            if state.link is not None:
                scope.links[os.path.realpath(path)] = str(path)
            case = Case(scope, resource, state, good, marks, self._git_oid(path, good.git_oid if good else None))
            if good is None or state.kind is not Kind.FILE or good.sha == state.sha or case.good_bytes() is not None:
                return case
            # Another process may have replaced that copy. Its successor may be newer than `state`, so read both again.
            successor = scope.store.versions.last_good(path)
            if successor is None or successor.sha == good.sha:
                return case
            good = successor

    def _all(self, case: Case) -> Iterator[Finding]:
        finding = self._main(case)
        if finding is None:
            caveat = case.marks.get(Label.CAVEAT)
            if caveat and case.state.kind is Kind.FILE and abs(time.time() - caveat.at) < DAY:
                yield case.finding(Damage.DATA_LOST, f"was repaired, but {caveat.value}")
        elif case.is_marked(Label.ACCEPTED):
            if finding.severity is not Severity.INFO:
                yield case.finding(Damage.ACCEPTED, "was accepted as it is")
        else:
            if case.is_marked(Label.UNDONE):
                finding.intent = Intent.UNDONE
            yield finding
            if Label.BREAKER in case.marks and finding.severity in (Severity.WARNING, Severity.CRITICAL):
                shown = self._scope.show(case.resource.path)
                message = f"{shown} keeps breaking, so healthd has stopped repairing it by itself."
                yield Finding(guard.BREAKER_OPEN, message, case.resource.path, resource=case.resource)

    def _main(self, case: Case) -> Finding | None:
        state, resource = case.state, case.resource
        if state.kind is Kind.MISSING:
            return judge_absence(case, self._renames)
        if state.kind is Kind.OTHER:
            return case.finding(Damage.NOT_A_FILE, f"is {state.problem}, not a file")
        if state.kind is Kind.UNREAD:
            return case.finding(Damage.UNCHECKED, f"could not be checked: {state.problem}")
        if case.good is None or case.good.sha != state.sha:
            if is_stand_in(state.data):
                source = resource.traits.get_from
                advice = source and f"Get the real one from {source}, or edit the stand-in to make it yours."
                return case.finding(Damage.STAND_IN, "is a generic stand-in", advice=advice)
            if not (resource.digest and state.sha.startswith(resource.digest)):
                return self._changed(case)
        self._recorder.healthy(case)
        return None

    def _changed(self, case: Case) -> Finding | None:
        try:
            finding = judge_damage(case)
        except LimitError as error:
            return case.finding(Damage.UNCHECKED, f"could not be checked: it is {error}")
        if finding:
            finding.intent = Intent.GIT if case.is_gits_doing else None
        elif not is_blank(case.state.data) and not _is_half_written(case):
            finding = judge_wipe(case)
            (self._recorder.suspect if finding else self._recorder.healthy)(case)
        return finding

    def _is_unchanged(self, path: str) -> bool:
        known = self._scope.healthy.get(path)
        return known is not None and known[0] == signature(path)

    def _notice_new_index(self) -> None:
        """A file that was staged or untracked is as it was, but its deletion would now mean something else."""
        scope = self._scope
        index = {signature(repository.index_file) for repository in scope.repositories}
        if scope.memo.get("git index") != index:
            for path, (_, oid) in scope.healthy.copy().items():
                if self._git_oid(Path(path), oid) != oid:
                    scope.healthy.pop(path, None)
            scope.memo["git index"] = index

    def _git_oid(self, path: Path, if_unknown: str | None) -> str | None:
        repository = self._scope.repository_of(path)
        if repository is None:
            return None
        if self._git_answers:
            try:
                entry = repository.entry(path, self._scope.root)
            except GitError:
                self._git_answers = False
            else:
                return entry.oid if entry else None
        return if_unknown


def _is_half_written(case: Case) -> bool:
    """Growth from the last good copy loses nothing, so an open log is still copied."""
    state, path = case.state, case.resource.path
    if case.good is None or time.time() - state.mtime_ns / 1e9 > OTHER_DAMAGE_PATIENCE:
        return False
    if not is_open_for_writing(path) and signature(path) == signature_of(state):
        return False
    return not state.data.startswith(case.good_bytes() or b"")
