"""The daemon's scope workers: one for each named or registered workspace, each of their worktrees, and the home."""

import contextlib
import functools
import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from healthd.app.guard import Guard
from healthd.app.whereabouts import where_now
from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.daemon.schedule import Schedule
from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.settings_files import SettingsFiles
from healthd.redact import mask
from healthd.settings import Settings
from healthd.store import Store, StoreError, scope_id
from healthd.system import places
from healthd.system.events import Source
from healthd.system.events.watches import Watches
from healthd.system.platform import PLATFORM
from healthd.workspace.scope import HOME_KEY
from healthd.workspace.worktrees import admin_folders, linked_worktrees, repository_to_follow, twin_in

_STOP_SECONDS = 3
_AWAIT_CORRECTION_SECONDS = 0.5
_WORKTREE_DELAY = 0.05
_SECONDS_FOR_EACH_ROOT = 1.5
_log = logging.getLogger(__name__)


class Supervisor:
    """Any thread may read `workers`, and use `schedule` and `on_main_thread`. All else belongs to the main thread."""

    def __init__(
        self,
        store: Store,
        named: Sequence[Path],
        on_main_thread: Callable[[Callable[[], None]], None],
        on_correction: Callable[[], None],
        *,
        home: bool,
    ) -> None:
        """`on_correction` is called, on the main thread, when the user's own settings were bad and are good again."""
        self.store = store
        self.covers_home = home
        self.on_main_thread = on_main_thread
        self.source = _event_source()
        self.schedule = Schedule()
        self.workers: dict[Path, ScopeWorker] = {}
        """By scope key. The dict is replaced, never changed."""
        self._named = dict.fromkeys(named, time.time())
        self._registered: list[Path] = []
        self._store_epoch = store.db.epoch
        self._was_polling = False
        self._worktrees = _Worktrees(store, self.source, lambda: on_main_thread(self.sync))
        self.users_settings = SettingsFiles(Guard(store, None, lenient=True))
        self._on_correction = on_correction
        self._problems: dict[str, str] = {}

    @property
    def settings(self) -> Settings:
        """The user's own: the last good ones, or else the defaults."""
        return self.users_settings.scope.settings

    @property
    def workspaces(self) -> list[Path]:
        return [key for key in self.workers if key != HOME_KEY]

    @property
    def is_ready(self) -> bool:
        return all(worker.is_ready for worker in self.workers.values())

    def sync(self, *, is_routine: bool = False) -> None:
        """Start and stop workers, to match the registry. It `is_routine` when nothing is known to have changed."""
        wanted = self._wanted(is_routine)
        for key, worker in self.workers.items():
            if key not in wanted or worker.guard.whereabouts.has_left:
                self._drop(key)
        started = []
        for key in wanted:
            if key not in self.workers:
                guard = Guard(self.store, None if key == HOME_KEY else key, lenient=True)
                worker = ScopeWorker(
                    guard, self.source, lambda one: self.on_main_thread(functools.partial(self._hear, one))
                )
                self.workers = {**self.workers, key: worker}
                started.append(worker)
        for worker in started:
            if not worker.scope.is_home and self.covers_home:
                worker.scope.home = self.workers[HOME_KEY].scope
            worker.look_at_everything()
        self.post()

    def poked(self, name: str) -> None:
        """A command changed what the store says of the scope with this id."""
        workers = self.workers
        self.sync()
        for key, worker in workers.items():
            if scope_id(key) == name:
                worker.look_at_everything()

    def reload(self) -> None:
        self.sync()
        for worker in self.workers.values():
            worker.look_at_everything(settings=True)

    def post(self) -> None:
        polling = any(worker.is_polling for worker in self.workers.values())
        if polling and not self._was_polling:
            _log.warning("File events are not to be had (see fs.inotify.max_user_watches), so healthd is polling.")
        self._was_polling = polling
        facts = {
            "pid": os.getpid(),
            "ready": self.is_ready,
            "watching": "polling" if polling else "events",
            "workspaces": list(map(str, self.workspaces)),
            "home": self.covers_home,
            "settings_file": places.user_settings_file(),
            "settings_problems": list(map(mask, self._tell_settings_problems())),
        }
        if facts != self.store.status_files.read("daemon"):
            self.store.status_files.post("daemon", facts)

    def stop(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        for worker in self.workers.values():
            worker.stop()
        for worker in self.workers.values():
            worker.wait(deadline - time.monotonic())
        if self.source:
            self.source.stop()

    def _tell_settings_problems(self) -> list[str]:
        """Log each once, however many scopes it touches."""
        touched: dict[str, list[ScopeWorker]] = {}
        for worker in self.workers.values():
            if problem := worker.scope.settings_problem:
                touched.setdefault(problem, []).append(worker)
        # With no worker, none can tell of it.
        if not self.workers and (problem := self.users_settings.scope.settings_problem):
            touched[problem] = []
        problems = {problem: f"{problem} {_consequence(workers)}" for problem, workers in touched.items()}
        for problem in problems.keys() - self._problems.keys():
            _log.error("%s", problems[problem])
        if self._problems and not problems:
            _log.info("The settings are valid again.")
        polling = {_AWAIT_CORRECTION_SECONDS: lambda: self.on_main_thread(self._look_for_corrections)}
        self.schedule.set(self, polling if problems or self.users_settings.scope.settings_problem else {})
        self._problems = problems
        return list(problems.values())

    def _look_for_corrections(self) -> None:
        """By polling, since the fix may be to a link's target, or to the mode of a folder that cannot be watched."""
        users = self.users_settings
        if users.scope.settings_problem and users.reread() and not users.scope.settings_problem:
            self._on_correction()
        for worker in self.workers.values():
            if worker.scope.settings_problem and worker.settings_files.have_changed():
                worker.look_at_everything()
        self.post()

    def _wanted(self, is_routine: bool) -> list[Path]:
        registry = self.store.registry
        self.store.db.refresh()
        with contextlib.suppress(StoreError):
            if self.store.db.epoch != self._store_epoch:
                self._store_epoch = self.store.db.epoch
                for worker in self.workers.values():
                    worker.look_at_everything()
            self._registered = registry.registered()
            self._named = {where_now(self.store, root, at): at for root, at in self._named.items()}
            self._named = {root: at for root, at in self._named.items() if registry.of(root).forgotten_at < at}
        roots = list(dict.fromkeys([*self._named, *self._registered]))
        worktrees = self._worktrees.of(roots, is_routine=is_routine)
        return list(dict.fromkeys([*roots, *worktrees, *[HOME_KEY] * self.covers_home]))

    def _drop(self, key: Path) -> None:
        worker = self.workers[key]
        self.workers = {other: one for other, one in self.workers.items() if other != key}
        self.schedule.set(key, {})
        worker.stop()
        worker.wait(_STOP_SECONDS)
        self.store.status_files.remove(scope_id(key))
        if (place := where_now(self.store, key, worker.guard.whereabouts.since)) != key:
            _log.info("%s has moved to %s.", key, place)
        else:
            _log.info("%s is no longer guarded.", key)

    def _hear(self, worker: ScopeWorker) -> None:
        if worker.guard.whereabouts.has_left:
            self.sync()
        elif self.workers.get(worker.scope.key) is worker:
            self.schedule.set(worker.scope.key, worker.periodic_jobs())
            self.post()


def _consequence(workers: Sequence[ScopeWorker]) -> str:
    idle = [worker.scope for worker in workers if not worker.scope.has_settings]
    if workers and not idle:
        return "Keeping the old settings until that is corrected."
    where = f" in {idle[0].root}" if len(idle) == 1 else ""
    if len(idle) > 1 and len(idle) < len(workers):
        where = f" in {len(idle)} workspaces"
    return f"healthd repairs nothing{where} until that is corrected, and then resumes by itself."


def _event_source() -> Source | None:
    try:
        return PLATFORM.event_source()
    except (OSError, RuntimeError):
        return None


class _Worktrees:
    """Follows the linked worktrees of the guarded repositories, as they come and go."""

    def __init__(self, store: Store, source: Source | None, on_news: Callable[[], None]) -> None:
        """`on_news` is called, on another thread, when `of` may have a new answer."""
        self._store = store
        self._worker = DebouncedWorker(on_news)
        self._watches = Watches(source, self._on_change)
        self._telling: frozenset[str] = frozenset()
        self._lists: frozenset[str] = frozenset()
        self._last: tuple[list[Path], list[Path], float] = [], [], 0.0

    def of(self, roots: list[Path], *, is_routine: bool) -> list[Path]:
        """For each root, the same folder in every linked worktree of its repository."""
        asked, answer, at = self._last
        # Events tell of worktrees. Only a repository that is new goes unheard of, and many roots are slow to ask.
        is_recent = time.monotonic() - at < len(roots) * _SECONDS_FOR_EACH_ROOT
        if is_routine and is_recent and roots == asked and self._watches.is_complete:
            return answer
        found: list[Path] = []
        lists: set[str] = set()
        telling: set[Path] = set()
        for root in roots:
            if (repository := repository_to_follow(root)) is None:
                continue
            lists.add(str(repository.common_dir / "worktrees"))
            telling.update(folder / name for folder in admin_folders(repository) for name in ("gitdir", "locked"))
            for worktree in linked_worktrees(repository):
                telling.add(worktree.top / ".git")
                if twin := twin_in(worktree, root, repository, self._store):
                    found.append(twin)
        self._lists, self._telling = frozenset(lists), frozenset(map(str, telling))
        # What changed before a new watch began is caught by looking once more.
        if self._watches.cover([*lists, *map(os.path.dirname, self._telling)]):
            self._worker.due_in(_WORKTREE_DELAY)
        self._last = roots, found, time.monotonic()
        return found

    def _on_change(self, path: str, _is_folder: bool) -> None:
        if path in self._telling or path in self._watches or os.path.dirname(path) in self._lists:
            self._worker.due_in(_WORKTREE_DELAY)
