"""Check guarded files: read each, say what is wrong with it, and copy the healthy ones into the store."""

import contextlib
import os
import shlex
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fallbacks.formats import Format, LimitError
from fallbacks.shapes import is_cut_of, shape_fault
from fallbacks.stand_ins import is_stand_in
from healthd.checks.integrity.absence import judge_absence
from healthd.checks.integrity.busy import is_clearly_no_wipe
from healthd.checks.integrity.case import Case
from healthd.checks.integrity.complaints import judge_keys, judge_refusal
from healthd.checks.integrity.damage import judge_damage, judge_repeats
from healthd.checks.integrity.recorder import Recorder, stays_good
from healthd.checks.integrity.rewritten import Rewrite
from healthd.checks.integrity.wipes import judge_wipe
from healthd.model import OTHER_DAMAGE_PATIENCE, Damage, Finding, Intent, Kind, Resource, Severity, evidence_in
from healthd.model.codes import guard
from healthd.model.codes.files import MAY_BE_EDITS, NEED_A_COPY
from healthd.probes.files import exists, read_state, signature, signature_of
from healthd.probes.git import GitError, IndexEntry
from healthd.store import Label, PathMarks, StoreError, Version
from healthd.store.blobs import LARGE
from healthd.system import progress
from healthd.system.platform import PLATFORM
from healthd.workspace.intent import DAY, RenameSearch
from healthd.workspace.losses import Comparison, missing_lines, some
from healthd.workspace.lost_folders import losses_in
from healthd.workspace.scope import Memo, Scope
from healthd.workspace.validity import may_be_blank
from healthd.workspace.verdicts import Verdict

_AT_ONCE = 500
_INDEX_SIGNATURES = Memo[set[int | None]](set)


def check_files(scope: Scope, resources: Sequence[Resource]) -> dict[str, list[Finding]]:
    """The findings of each file that has any. Healthy files become last good copies."""
    return _Pass(scope).run(resources)


def check_file(scope: Scope, resource: Resource) -> list[Finding]:
    return check_files(scope, [resource]).get(str(resource.path), [])


class _Pass:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._recorder = Recorder(scope)
        self._renames = RenameSearch(scope.root, scope.inventory.folders, scope.store)
        self._losses = losses_in(scope)
        self._has_looked = False
        self._git_answers = True
        self._present: dict[str, IndexEntry | None] = {}

    def run(self, resources: Sequence[Resource]) -> dict[str, list[Finding]]:
        scope, store = self._scope, self._scope.store
        self._notice_new_index()
        due = [resource for resource in resources if not self._is_unchanged(str(resource.path))]
        if self._losses.files:
            due = [one for one in due if str(one.path) not in self._losses.files or exists(one.path)]
        # Marks are read before the files, so that a mark is never newer than the state it is judged with.
        marks = store.marks.in_scope(scope.key) if len(due) > 1 else {str(r.path): store.marks.of(r.path) for r in due}
        findings = {}
        for start in progress.each(f"Checking and copying {len(due):,} files", range(0, len(due), _AT_ONCE)):
            some = {str(resource.path): resource for resource in due[start : start + _AT_ONCE]}
            newest = store.versions.newest_of([*some])
            last_good = store.versions.last_good_of([name for name, one in newest.items() if not one.good])
            for name, resource in some.items():
                scope.healthy.pop(name, None)
                version = newest.get(name)
                if version and name not in marks and self._is_still(resource, version):
                    continue
                if version is None and name not in marks and resource.is_only_kept and self._keep_new(resource):
                    continue
                good = version if version and version.good else last_good.get(name)
                case = self._case(resource, good, marks, version)
                if version and (case.state.kind is Kind.MISSING) != (name in scope.outline.gone):
                    self._look_again()
                if name not in self._losses.files and (found := list(self._findings(case))):
                    findings[name] = found
        self._recorder.flush()
        if self._present and scope.repositories:
            scope.git.saw(self._present)
        # The next pass must not skip a good copy that has a finding.
        for name in findings:
            scope.healthy.pop(name, None)
        return findings

    def _is_still(self, resource: Resource, version: Version) -> bool:
        """Whether it is that good copy, which an earlier process took, so that it need not be read."""
        if not (version.good and version.signature and version.link is None and stays_good(resource)):
            return False
        entry = self._entry(resource.path)
        if (
            not self._git_answers
            or (entry and entry.oid) != version.git_oid
            or version.path in self._scope.outline.gone
        ):
            return False
        if signature(version.path) != version.signature:
            return False
        self._present[version.path] = entry
        self._scope.healthy[version.path] = (version.signature, version.git_oid)
        return True

    def _keep_new(self, resource: Resource) -> bool:
        """Copy a file that has no history to be judged by. False if there is more to say of it."""
        name, entry, state = str(resource.path), self._entry(resource.path), read_state(resource.path)
        is_plain = state.kind is Kind.FILE and state.link is None and len(state.data) < LARGE and self._git_answers
        if not is_plain or shape_fault(state.data, resource.format) or is_stand_in(state.data):
            return False
        self._present[name] = entry
        self._recorder.new(name, state, entry.oid if entry else None)
        return True

    def _look_again(self) -> None:
        """A file has gone, or come back. Others may have too, and one look sees them all."""
        if not self._has_looked:
            self._has_looked = True
            with contextlib.suppress(StoreError):
                self._scope.outline.look()
            self._losses = losses_in(self._scope)

    def _case(
        self, resource: Resource, good: Version | None, marks: dict[str, PathMarks], newest: Version | None
    ) -> Case:
        scope, path = self._scope, resource.path
        while True:
            # The index first, so that the file is known to have been there beside that entry.
            entry = self._entry(path)
            state = read_state(path)
            if state.kind is Kind.FILE and self._git_answers:
                self._present[str(path)] = entry
            if state.link is not None:
                scope.links[os.path.realpath(path)] = str(path)
            oid = (entry.oid if entry else None) if self._knows_index(path) else good and good.git_oid
            rewrite = Rewrite.of(scope, resource, state, good)
            case = Case(scope, resource, state, good, marks.get(str(path), {}), oid or None, newest, rewrite)
            if good is None or state.kind is not Kind.FILE or good.sha == state.sha or case.good_bytes() is not None:
                return case
            # Another process may have replaced that copy. Its successor may be newer than `state`, so read both again.
            successor = scope.store.versions.last_good(path)
            if successor is None or successor.sha == good.sha:
                return case
            good = newest = successor

    def _findings(self, case: Case) -> Iterator[Finding]:
        finding = self._judge(case)
        of_keys = _of_keys(case, finding)
        if case.is_marked(Label.ACCEPTED) and (first := finding or next(iter(of_keys), None)):
            if first.severity is not Severity.INFO:
                yield case.finding(Damage.ACCEPTED, "was accepted as it is")
        elif finding is None:
            yield from of_keys
            caveat = case.marks.get(Label.CAVEAT)
            if caveat and case.state.kind is Kind.FILE and abs(time.time() - caveat.at) < DAY:
                yield case.finding(Damage.DATA_LOST, f"was repaired, but {caveat.value}")
        else:
            if case.is_marked(Label.UNDONE):
                finding.intent = Intent.UNDONE
            if finding.code.kind in NEED_A_COPY and finding.severity is not Severity.INFO:
                _say_why_git_has_no_copy(case, finding)
            yield finding
            yield from of_keys
            if Label.BREAKER in case.marks and finding.severity in (Severity.WARNING, Severity.CRITICAL):
                shown = self._scope.show(case.resource.path)
                message = f"{shown} keeps breaking, so healthd has stopped repairing it by itself."
                yield Finding(guard.BREAKER_OPEN, message, case.resource.path, resource=case.resource)

    def _judge(self, case: Case) -> Finding | None:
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
                return replace(case.finding(Damage.STAND_IN, "is a generic stand-in"), advice=advice)
            if not resource.is_as_installed(state.sha):
                return self._judge_changed(case)
        # The last good copy passed only the rules of its day.
        elif resource.rules and (finding := _damage_in(case)):
            return finding
        elif finding := judge_refusal(case):
            self._recorder.demote(case)
            return finding
        return self._judge_valid(case, None)

    def _judge_valid(self, case: Case, wipe: Finding | None) -> Finding | None:
        """A repeated key looks like a wipe but is not one, so it is reported first. Either way the file is copied."""
        repeat = judge_repeats(case)
        if wipe:
            self._recorder.suspect(case)
        else:
            # Marks such as `accepted` must last as long as the finding does.
            self._recorder.healthy(replace(case, marks={}) if repeat or case.verdict.complaints else case)
        return repeat or wipe

    def _judge_changed(self, case: Case) -> Finding | None:
        # Asked first: by the time that a large file is judged, the next version may always have taken its place.
        was_whole = case.rewrite is not None and not _is_half_written(case)
        finding = _damage_in(case)
        if finding and finding.code.kind == Damage.UNCHECKED:
            return finding
        if finding:
            finding.intent = Intent.GIT if case.is_gits_doing else None
            if evidence_in(finding, Verdict) or _may_be_an_edit(case, finding):
                self._recorder.suspect(case)
        elif was_whole or not _is_half_written(case):
            wipe = None if is_clearly_no_wipe(case) else judge_wipe(case)
            finding = self._judge_valid(case, wipe or self._judge_begun_anew(case))
        return finding

    def _judge_begun_anew(self, case: Case) -> Finding | None:
        """However little it lacks, nobody took that out."""
        if str(case.resource.path) not in self._losses.begun_anew or (earlier := case.good_bytes()) is None:
            return None
        if comparison := Comparison.of(case.resource, earlier, case.state.data):
            lacks = some(comparison.missing_names())
        else:
            count = 0 if case.resource.format is Format.BINARY else len(missing_lines(earlier, case.state.data))
            lacks = f"{count:,} line{'s' * (count != 1)}" if count else ""
        predicate = f"was begun anew after its folder was deleted, and lacks {lacks}"
        return case.finding(Damage.WIPED, predicate) if lacks else None

    def _is_unchanged(self, path: str) -> bool:
        known = self._scope.healthy.get(path)
        return known is not None and known[0] == signature(path)

    def _notice_new_index(self) -> None:
        """A file that was staged or untracked is as it was, but its deletion would now mean something else."""
        scope = self._scope
        index = {signature(repository.index_file) for repository in scope.repositories}
        if _INDEX_SIGNATURES[scope] != index or any(repository.refusal for repository in scope.repositories):
            for path, (_, oid) in scope.healthy.copy().items():
                entry = self._entry(Path(path))
                has_moved = (entry.oid if entry else None) != oid or (entry and entry.is_without_file)
                if has_moved and self._knows_index(Path(path)):
                    scope.healthy.pop(path, None)
            _INDEX_SIGNATURES[scope] = index

    def _entry(self, path: Path) -> IndexEntry | None:
        try:
            return self._scope.index_entry(path) if self._git_answers and self._scope.repositories else None
        except GitError:
            self._git_answers = False
            return None

    def _knows_index(self, path: Path) -> bool:
        return self._git_answers or self._scope.repository_of(path) is None


def _of_keys(case: Case, finding: Finding | None) -> list[Finding]:
    """Beside a graver finding too, as long as the file can be read."""
    is_judged = case.state.kind is Kind.FILE and not (finding and finding.code.kind == Damage.STAND_IN)
    return list(judge_keys(case)) if is_judged and case.resource.traits.acceptance else []


def _damage_in(case: Case) -> Finding | None:
    try:
        return judge_damage(case)
    except LimitError as error:
        return case.finding(Damage.UNCHECKED, f"could not be checked: it is {error}")


def _may_be_an_edit(case: Case, finding: Finding) -> bool:
    """It may be the newest work, or the only one, so the history keeps it in case the file is lost next."""
    if finding.intent or finding.severity is Severity.INFO or case.resource.traits.busy:
        return False
    if finding.code.kind == Damage.EMPTY:
        return may_be_blank(case.resource) and not case.resource.required and not _is_half_written(case)
    if finding.code.kind not in MAY_BE_EDITS:
        return False
    if case.good is None and case.resource.required and not case.resource.traits.read_by_model:
        return False
    return not is_cut_of(case.state.data, case.good_bytes() or b"") and not _is_half_written(case)


def _say_why_git_has_no_copy(case: Case, finding: Finding) -> None:
    path, repository = case.resource.path, case.scope.repository_of(case.resource.path)
    with contextlib.suppress(GitError):
        if repository and case.git_oid and case.good is None and (attribute := repository.conversion_of(path)):
            finding.message += (
                f" healthd takes no copy from git, because the file has the `{attribute}` attribute,"
                " and only git can convert it."
            )
            finding.advice = f"To have git's copy, run `git restore {shlex.quote(str(path))}`."


def _is_half_written(case: Case) -> bool:
    """Growth from the last good copy loses nothing, so an open log is still copied."""
    state, path = case.state, case.resource.path
    if case.good is None or time.time() - state.mtime_ns / 1e9 > OTHER_DAMAGE_PATIENCE:
        return False
    if not PLATFORM.is_open_for_writing(path) and signature(path) == signature_of(state):
        return False
    return not state.data.startswith(case.good_bytes() or b"")
