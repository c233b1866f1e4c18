"""Follow the linked worktrees of the guarded repositories, as they come and go."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.store import Store
from healthd.system.events.base import Source
from healthd.system.events.watches import Watches
from healthd.workspace.worktrees import admin_folders, linked_worktrees, repository_to_follow, twin_in

_DELAY = 0.05


class Worktrees:
    def __init__(self, store: Store, source: Source | None, on_news: Callable[[], None]) -> None:
        """`on_news` is called, on another thread, when `of` may have a new answer."""
        self._store = store
        self._worker = DebouncedWorker(on_news)
        self._watches = Watches(source, self._on_change)
        self._telling: frozenset[str] = frozenset()
        self._lists: frozenset[str] = frozenset()

    def of(self, roots: Iterable[Path]) -> list[Path]:
        """For each root, the same folder in every linked worktree of its repository."""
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
            self._worker.due_in(_DELAY)
        return found

    def _on_change(self, path: str, _is_folder: bool) -> None:
        if path in self._telling or path in self._watches or os.path.dirname(path) in self._lists:
            self._worker.due_in(_DELAY)
