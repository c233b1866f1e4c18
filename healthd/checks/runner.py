"""Run a scope's checks, so that one that hangs or throws stops no other, and hold their latest findings."""

import fnmatch
import functools
import logging
import time
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from healthd.checks import Check, all_checks
from healthd.checks.coverage import Coverage, coverage_of
from healthd.checks.integrity.check_files import check_files
from healthd.checks.scope_state import scope_findings
from healthd.errors import describe
from healthd.model import Finding, evidence_in
from healthd.model.codes import guard, services
from healthd.system.deadline import Attempt
from healthd.workspace.lost_folders import LostFolder
from healthd.workspace.scope import Scope

T = TypeVar("T")
_SURVEY = "layout"
_SURVEY_SECONDS = 30
_HEAD_START_SECONDS = 0.05
_MOST_HUNG = 8
_log = logging.getLogger(__name__)
_ByPath = dict[str, list[Finding]]
_overdue_anywhere: dict[Attempt[Any], str] = {}
"""The name of each check that has passed its time limit, in any scope."""


class CheckRunner:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.areas: dict[str, str] = {}
        """The area of each check that applied when it was last due."""
        self.is_gone = False
        """Set by the daemon, for which a workspace whose folder is gone is one finding, not one for each file."""
        self._by_check: dict[str, list[Finding]] = {}
        self._by_path: _ByPath = {}
        self._overdue: dict[str, Attempt[Any]] = {}

    def checks(self) -> list[Check]:
        return [check for check in all_checks() if check.is_enabled(self.scope.settings)]

    def has_run(self, check: Check) -> bool:
        return check.name in self._by_check

    def survey(self, only_if: Callable[[], bool] = lambda: True) -> bool:
        """Work out afresh which files there are. Returns whether it did."""
        scope = self.scope
        is_due = not scope.is_surveyed or _SURVEY in self._by_check
        started = self._start(_SURVEY, lambda: (is_due or only_if()) and bool(scope.survey()))
        if not self._finish(_SURVEY, "workspace", started, _SURVEY_SECONDS, time.monotonic()):
            return False
        self._by_check.pop(_SURVEY, None)
        self._by_path = {path: found for path, found in self._by_path.items() if path in scope.inventory.resources}
        return True

    def run(self, checks: Iterable[Check]) -> None:
        if not self.scope.is_surveyed:
            return
        started = []
        for check in checks:
            if check.slow and _hung_runs_of(check.name) >= _MOST_HUNG and check.name not in self._overdue:
                self._fail(check.name, check.area, f"was not started, because it hangs in {_MOST_HUNG} other places")
                continue
            began = time.monotonic()
            attempt = self._start(check.name, functools.partial(self._whole, check), is_vital=not check.slow)
            started.append((check, attempt, began))
            # Most are done by then, so that a pass holds few threads at a time.
            if attempt:
                attempt.wait(min(_HEAD_START_SECONDS, check.timeout_in(self.scope.settings)))
        for check, attempt, began in started:
            result = self._finish(check.name, check.area, attempt, check.timeout_in(self.scope.settings), began)
            self._by_check[check.name], by_path = result or (self._by_check[check.name], {})
            if check.roles:
                others = {path: found for path, found in self._by_path.items() if not _is_of(found, check)}
                self._by_path = {**others, **by_path}

    def run_on(self, paths: Iterable[str], besides: Collection[Check] = ()) -> None:
        """Judge these files alone, reading each whatever its signature. `besides` have just run whole."""
        if not self.scope.is_surveyed:
            return
        resources = list(filter(None, map(self.scope.inventory.resources.get, paths)))
        for check in self.checks():
            if check not in besides and (mine := [one for one in resources if one.role in check.roles]):
                names = {str(resource.path) for resource in mine}
                for name in names:
                    self.scope.healthy.pop(name, None)
                attempt = self._start(check.name, functools.partial(check_files, self.scope, mine))
                seconds = check.timeout_in(self.scope.settings)
                by_path = self._finish(check.name, check.area, attempt, seconds, time.monotonic()) or {}
                others = {path: found for path, found in self._by_path.items() if path not in names}
                self._by_path = {**others, **by_path}

    def findings(self, *, slow: bool | None = None) -> list[Finding]:
        """All, or only those of the slow checks, or of the others."""
        return [finding for finding in self._found(slow) if not self._is_ignored(finding)]

    def coverage(self) -> Coverage:
        found = [*self._found(slow=False), *self._found(slow=True)]
        ignored = [one for one in found if self._is_ignored(one)]
        is_blind = self.is_gone or _SURVEY in self._by_check
        # What was stopped on purpose is no fault, and does not work either.
        idle = {one.check for one in found if one.code is services.STOPPED}
        applied = {name: area for name, area in self.areas.copy().items() if area not in idle}
        return coverage_of(self.scope, applied, lambda check: self.has_run(check) and not is_blind, ignored)

    def _found(self, slow: bool | None) -> list[Finding]:
        checks = [check for check in self.checks() if slow in (None, check.slow) and not self.is_gone]
        found = [finding for check in checks for finding in self._by_check.get(check.name, ())]
        judged = {role for check in checks for role in check.roles}
        # A file that was seen going before the rest of its folder is now part of that finding.
        lost = [evidence.tree.files for one in found if (evidence := evidence_in(one, LostFolder))]
        for path, of_path in self._by_path.items():
            if not any(path in files for files in lost):
                found += [one for one in of_path if one.resource and one.resource.role in judged]
        if slow is None:
            found += [*self._by_check.get(_SURVEY, ()), *scope_findings(self.scope)]
        return found

    def _is_ignored(self, finding: Finding) -> bool:
        scope = self.scope
        return any(fnmatch.fnmatchcase(finding.code.name, code) for code in scope.settings.ignore.codes) or (
            finding.path is not None and scope.is_surveyed and scope.inventory.ignores(finding.path)
        )

    def _whole(self, check: Check) -> tuple[list[Finding], _ByPath]:
        resources = self.scope.inventory.of_role(*check.roles) if check.roles else []
        if not check.applies(self.scope) or (check.roles and not resources):
            self.areas.pop(check.name, None)
            return [], {}
        self.areas[check.name] = check.area
        return list(check.run(self.scope)), check_files(self.scope, resources) if resources else {}

    def _start(self, name: str, work: Callable[[], T], *, is_vital: bool = True) -> Attempt[T] | None:
        """None while an earlier run has not returned."""
        if name in self._overdue and self._overdue[name].is_running:
            return None
        if earlier := self._overdue.pop(name, None):
            _overdue_anywhere.pop(earlier, None)
        return Attempt(work, is_vital=is_vital)

    def _finish(self, name: str, area: str, attempt: Attempt[T] | None, seconds: float, began: float) -> T | None:
        try:
            if attempt is None:
                raise TimeoutError
            return attempt.result(began + seconds - time.monotonic())
        except TimeoutError:
            if attempt:
                self._overdue[name], _overdue_anywhere[attempt] = attempt, name
            problem = f"did not finish within {seconds:g} s"
        except Exception as error:
            _log.debug("The %s check failed.", name, exc_info=True)
            problem = f"failed: {describe(error).rstrip('.')}"
        self._fail(name, area, problem)
        return None

    def _fail(self, name: str, area: str, problem: str) -> None:
        self._by_check[name] = [Finding(guard.CHECK_FAILED, f"The {name} check {problem}.", area=area)]


def _hung_runs_of(name: str) -> int:
    for attempt in _overdue_anywhere.copy():
        if not attempt.is_running:
            _overdue_anywhere.pop(attempt, None)
    return list(_overdue_anywhere.values()).count(name)


def _is_of(findings: list[Finding], check: Check) -> bool:
    return any(finding.resource and finding.resource.role in check.roles for finding in findings)
