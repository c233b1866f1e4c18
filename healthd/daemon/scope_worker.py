"""Guard one scope: gather what is due, examine it, repair, and publish."""

import contextlib
import functools
import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from healthd.app.guard import Guard
from healthd.checks import Check
from healthd.checks.integrity.busy import ROUTINE
from healthd.checks.integrity.rewritten import HELD, let_go_of_old
from healthd.checks.scope_state import is_gone
from healthd.daemon.debounced_worker import DebouncedWorker, Pool
from healthd.daemon.git_watch import GitWatch
from healthd.daemon.logs import log_news
from healthd.daemon.repairer import BURST_QUIET_SECONDS, Pace, Repairer
from healthd.daemon.settings_files import SettingsFiles
from healthd.model import Finding, Kind
from healthd.model.codes.folders import FOLDER_LOST
from healthd.model.report import Action, Report
from healthd.store import StoreError
from healthd.system import clock
from healthd.system.deadline import remote_mount_of
from healthd.system.events import Source
from healthd.system.events.watches import Watches
from healthd.system.platform import PLATFORM
from healthd.workspace import verdicts
from healthd.workspace.inventory import Inventory

_LOOK_DELAY, _LOOK_DELAY_IN_CHURN, _INDEX_DELAY = 0.005, 0.2, 0.2
_CHURN_PASSES_A_SECOND = 10
_MOST_PASSES_BEFORE_READY = 5
_POLL_SECONDS = 0.5
_LONGEST_WRITE, _PAUSE_IN_REWRITES = 1.0, 2.5
_REPAIRS = Pool(width=4, patience=0.25, most=16, is_vital=True)
_ROUTINE = Pool(width=2, patience=0.25, most=12, is_vital=True)
_SLOW_CHECKS = Pool(width=4, patience=0.5, most=12)
# Many workspaces starting at once would otherwise each hold their files in memory together, and run out of time.
_FIRST_PASSES = Pool(width=1, patience=2, most=12, is_vital=True)


@dataclass
class _Due:
    paths: set[str] = field(default_factory=set)
    checks: set[Check] = field(default_factory=set)
    survey: bool = False
    index_moved: bool = False
    settings: bool = False

    @property
    def is_of_files_alone(self) -> bool:
        return bool(self.paths) and not (self.checks or self.survey or self.index_moved or self.settings)


class ScopeWorker:
    def __init__(self, guard: Guard, source: Source | None, on_news: Callable[["ScopeWorker"], None]) -> None:
        """`on_news` is called when its readiness, its settings or its way of watching has changed."""
        self.guard = guard
        self.scope = guard.scope
        self.is_ready = False
        self.report: Report | None = None
        self._on_news = on_news
        self._lock = threading.Lock()
        self._publishing = threading.Lock()
        self._due = _Due()
        self._slow_due: set[Check] = set()
        self._files_worker = DebouncedWorker(self._files_pass, _REPAIRS)
        self._slow_worker = DebouncedWorker(self._slow_pass, _SLOW_CHECKS)
        self._pace = Pace()
        self._repairer, self._slow_repairer = Repairer(guard, self._pace), Repairer(guard, Pace())
        self._watches = Watches(source, self._on_change)
        self._git_watch = GitWatch(source, self.scope, self._on_change)
        self.settings_files = SettingsFiles(guard)
        self._store_epoch = self.scope.store.db.epoch
        self._forgotten_at = 0.0
        self._is_mid_repair = False
        self._is_report_owed = False
        self._waiting_since = math.inf
        self._passes: list[float] = []
        self._unpublished: list[Action] = []
        self._later: set[Check] = set()
        self._slow_later = False

    @property
    def is_polling(self) -> bool:
        return not self._watches.is_complete

    def look_at_everything(self, *, settings: bool = False) -> None:
        with self._lock:
            self._due.survey = True
            self._due.settings |= settings
            self._slow_due.update(check for check in self.guard.runner.checks() if check.slow and not self.is_ready)
        self._files_worker.due_in(0, _ROUTINE if self.is_ready else _FIRST_PASSES)
        if self.is_ready:
            self._slow_worker.due_in(0)

    def run_checks(self, checks: Iterable[Check]) -> None:
        for check in checks:
            with self._lock:
                (self._slow_due if check.slow else self._due.checks).add(check)
            worker, pool = (self._slow_worker, _SLOW_CHECKS) if check.slow else (self._files_worker, _ROUTINE)
            worker.due_in(_LOOK_DELAY, pool)

    def periodic_jobs(self) -> dict[float, Callable[[], None]]:
        """By interval. Without events, the checks of files run far more often."""
        intervals: dict[float, list[Check]] = {}
        for check in self.guard.runner.checks():
            seconds = check.interval_in(self.scope.settings)
            if self.is_polling and check.roles and not check.slow:
                seconds = min(seconds, _POLL_SECONDS)
            intervals.setdefault(seconds, []).append(check)
        return {seconds: functools.partial(self.run_checks, checks) for seconds, checks in intervals.items()}

    def stop(self) -> None:
        self._files_worker.stop()
        self._slow_worker.stop()

    def wait(self, seconds: float) -> None:
        """For a repair that is under way."""
        self._files_worker.wait(seconds)
        self._watches.cover(())
        self._git_watch.stop()

    def _on_change(self, path: str, is_folder: bool) -> None:
        """Runs on the watcher's thread, for every event in every watched folder."""
        scope = self.scope
        if not scope.is_surveyed:
            return
        real, path = path, scope.links.get(path, path)
        resource = scope.inventory.resources.get(path)
        scope.git.witness.changed(path, real, is_guarded=resource is not None)
        alters = scope.inventory.is_altered_by(path, is_folder) or path in self._watches or path in self.settings_files
        is_index = any(path == str(repository.index_file) for repository in scope.repositories)
        if not (resource or alters or is_index or path == f"{scope.root}/.git"):
            return
        now = clock.now()
        if resource and not self._repairer.is_echo(path):
            self._pace.note(path, now, counts=not resource.traits.busy)
        with self._lock:
            # A link's target may be guarded under its own name too.
            self._due.paths.update({path, real} if real in scope.inventory.resources else {path})
            self._due.survey |= alters or not (resource or is_index)
            self._due.index_moved |= is_index
        in_churn = len(self._passes) >= _CHURN_PASSES_A_SECOND and now - self._passes[0] < 1
        self._files_worker.due_in(_INDEX_DELAY if is_index else _LOOK_DELAY_IN_CHURN if in_churn else _LOOK_DELAY)

    def _files_pass(self) -> None:
        # What is at its path now, if anything, is not to be judged by the history of a project that has moved.
        if not self.guard.whereabouts.is_still_there():
            self._on_news(self)
            return
        with self._lock:
            due, self._due = self._due, _Due()
        if self._waits_for_writers(due):
            return
        self._passes = [*self._passes[1 - _CHURN_PASSES_A_SECOND :], clock.now()]
        was = (self.is_ready, self.is_polling)
        may_be_routine = due.is_of_files_alone and self.is_ready and not self._is_mid_repair
        self._is_mid_repair, must_recheck = True, False
        try:
            ROUTINE[self.scope].clear()
            known = self._news(slow=False) if may_be_routine else None
            surveyed = self._examine(due)
            if not surveyed and due.paths <= ROUTINE[self.scope] and known == self._news(slow=False):
                self._end_routine_pass()
            else:
                self._repair_files()
            must_recheck = bool(self._repairer.look_again) and len(self._passes) < _MOST_PASSES_BEFORE_READY
        finally:
            self.is_ready |= not must_recheck
            if was != (self.is_ready, self.is_polling):
                self._on_news(self)
                self._slow_worker.due_in(0)

    def _waits_for_writers(self, due: _Due) -> bool:
        """Reading a busy file while it is written in place would only find it empty or cut."""
        if not due.is_of_files_alone or not self.scope.is_surveyed:
            return False
        held, now = HELD[self.scope].copy(), clock.now()
        files = [self.scope.inventory.resources.get(path) for path in due.paths]
        are_busy = all(one and (one.traits.busy or str(one.path) in held) for one in files)
        until = min(self._waiting_since + _LONGEST_WRITE, self._repairer.next_try)
        if now >= until or not are_busy or not all(one and _is_open(one.path) for one in files):
            self._waiting_since = math.inf
            return False
        self._waiting_since = min(self._waiting_since, now)
        with self._lock:
            self._due.paths |= due.paths
        self._files_worker.due_in(_LOOK_DELAY_IN_CHURN)
        return True

    def _end_routine_pass(self) -> None:
        """The other checks and the report wait until the rewrites pause, or for a pass with more to do."""
        with self._publishing:
            self._is_mid_repair = False
        if self._is_report_owed:
            self._publish()
        self._files_worker.due_in(max(0.0, min(_PAUSE_IN_REWRITES, self._repairer.next_try - clock.now())))

    def _examine(self, due: _Due) -> bool:
        """Returns whether it surveyed."""
        runner, scope = self.guard.runner, self.scope
        if due.survey:
            self._discount_commands()
            self._notice_purge()
        forced = self._notice_settings(due.settings) | self._notice_store() | due.survey
        forced |= due.index_moved and any(map(_is_missing, runner.findings()))
        is_stale = Inventory.is_stale if due.checks else Inventory.inputs_changed
        surveyed = runner.survey(lambda: forced or is_stale(scope.inventory))
        if surveyed or due.checks:
            self._watch()
        quick = [check for check in runner.checks() if not check.slow]
        for path in due.paths:
            scope.healthy.pop(path, None)
        links = len(scope.links)
        whole = [check for check in quick if surveyed or check in due.checks or (due.index_moved and check.roles)]
        runner.run(whole)
        runner.run_on(due.paths, besides=whole)
        if len(scope.links) != links:
            self._watch()
        if due.paths and not surveyed:
            self._later.update(check for check in quick if check.after_change)
        changed = filter(None, map(scope.inventory.resources.get, due.paths)) if scope.is_surveyed else ()
        if surveyed or any(not one.traits.busy for one in changed) or verdicts.UNASKED[scope] & due.paths:
            self._slow_later = True
        if due.checks:
            self._pace.forget_old(clock.now())
            let_go_of_old(scope)
        runner.is_gone = not scope.is_home and is_gone(scope.root)
        return surveyed

    def _repair_files(self) -> None:
        runner, repairer = self.guard.runner, self._repairer
        if self.scope.is_surveyed and not self._files_worker.is_stopped:
            actions = repairer.repair(runner.findings(slow=False))
            with self._lock:
                self._unpublished += actions
                self._due.paths |= repairer.look_again
            if repairer.look_again:
                self._files_worker.due_in(0)
        wait = max(0.0, repairer.next_try - clock.now())
        if wait < math.inf:
            self._files_worker.due_in(wait)
        # Damage that is about to be repaired, or that an installer is in the middle of, is no news.
        if not repairer.look_again and not (repairer.is_settling and self.is_ready):
            checks, self._later, lost = self._later, set(), self._lost()
            runner.run(checks)
            if checks:
                # What they found may have a repair.
                self._files_worker.due_in(0)
            if self.is_ready and self._is_mid_deletion(lost):
                self._files_worker.due_in(_LOOK_DELAY)
                return
            if self.scope.has_settings and not runner.is_gone:
                self.guard.keep_stand_ins_out_of_git()
            self._is_mid_repair = False
            self._publish()
            if self._slow_later:
                self._slow_later = False
                self.run_checks(check for check in runner.checks() if check.slow and check.after_change)

    def _lost(self) -> set[str]:
        findings = self.guard.runner.findings(slow=False)
        return {str(one.path) for one in findings if one.code is FOLDER_LOST or _is_missing(one)}

    def _is_mid_deletion(self, judged: set[str]) -> bool:
        """Whether this pass may have seen only the start of one. The repairer has timed the `judged` losses."""
        untold = self._lost() - {one.path for one in (self.report.findings if self.report else ())}
        if not untold or not self.scope.is_surveyed:
            return False
        with self._lock:
            since = self._due.paths & self.scope.inventory.resources.keys()
        return not untold <= judged or not all(map(os.path.lexists, since))

    def _slow_pass(self) -> None:
        # These checks start servers, which the settings may forbid.
        if not self.scope.has_settings:
            return
        with self._lock:
            checks, self._slow_due = self._slow_due, set()
        runner = self.guard.runner
        if not any(check.slow for check in runner.checks()) or not self.scope.is_surveyed:
            return
        before = self._news(slow=True)
        runner.run(checks)
        if answered := verdicts.take_answered(self.scope):
            with self._lock:
                self._due.paths |= answered
            self._files_worker.due_in(0)
        actions = self._slow_repairer.repair(runner.findings(slow=True))
        if any(action.outcome == "applied" for action in actions):
            runner.run(check for check in runner.checks() if check.slow)
        with self._lock:
            self._unpublished += actions
        if actions or self._news(slow=True) != before:
            self._publish()

    def _news(self, *, slow: bool) -> object:
        runner = self.guard.runner
        found = [(one.code, one.path, one.severity, one.message) for one in runner.findings(slow=slow)]
        return found, set(runner.areas.copy()), sum(map(runner.has_run, runner.checks()))

    def _publish(self) -> None:
        with self._publishing:
            # The files' findings may be of damage that is repaired already. Their own pass publishes when it ends.
            self._is_report_owed = self._is_mid_repair
            if self._files_worker.is_stopped or self._is_mid_repair:
                return
            with self._lock:
                actions, self._unpublished = self._unpublished, []
            before, self.report = self.report, self.guard.publish(actions)
        log_news(before, self.report)

    def _notice_settings(self, forced: bool) -> bool:
        had_settings = self.scope.has_settings
        if not self.settings_files.reread(forced):
            return False
        self._on_news(self)
        if self.scope.has_settings and not had_settings:
            self.run_checks(check for check in self.guard.runner.checks() if check.slow)
        return True

    def _discount_commands(self) -> None:
        """What a healthd command has just changed is no sign of a burst."""
        with contextlib.suppress(StoreError):
            for entry in self.scope.store.journal.in_scope(self.scope.key, limit=1):
                if not entry.by_daemon and time.time() - entry.at < BURST_QUIET_SECONDS:
                    self._pace.repaired(str(entry.path))

    def _notice_purge(self) -> None:
        """The home stays guarded when its history is deleted, and so needs new copies."""
        with contextlib.suppress(StoreError):
            was, self._forgotten_at = self._forgotten_at, self.scope.switches.forgotten_at
            if was != self._forgotten_at:
                self.scope.healthy.clear()

    def _notice_store(self) -> bool:
        """A new store has no copies yet."""
        db = self.scope.store.db
        db.refresh()
        if db.epoch == self._store_epoch:
            return False
        self._store_epoch = db.epoch
        self.scope.healthy.clear()
        return True

    def _watch(self) -> None:
        scope = self.scope
        if not scope.is_surveyed:
            return
        folders = [*scope.inventory.folders, *map(os.path.dirname, scope.links.copy())]
        folders += [str(repository.git_dir) for repository in scope.repositories]
        self._git_watch.cover()
        # What changed before a new watch began is caught by looking once more.
        if self._watches.cover(folders, scope.inventory.ranks, scope.inventory.awaited) and scope.inventory.is_stale():
            with self._lock:
                self._due.survey = True
            self._files_worker.due_in(_LOOK_DELAY)


def _is_open(path: Path) -> bool:
    return remote_mount_of(str(path)) is None and PLATFORM.is_open_for_writing(path)


def _is_missing(finding: Finding) -> bool:
    return finding.state is not None and finding.state.kind is Kind.MISSING
