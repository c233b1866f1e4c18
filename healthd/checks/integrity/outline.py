"""Record which files are gone and which folders are links, so that the history can tell how the tree stood."""

import contextlib
import os
import weakref
from pathlib import Path

from healthd.checks.integrity.case import Case
from healthd.model.file_state import Kind
from healthd.probes.files import answers, exists, is_within
from healthd.store import StoreError
from healthd.workspace.inventory import Inventory
from healthd.workspace.scope import Scope

_RECORDED: weakref.WeakSet[Inventory] = weakref.WeakSet()


class Outline:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._is_gone: dict[str, bool] = {}

    def note(self, case: Case) -> None:
        if case.good:
            self._is_gone[str(case.resource.path)] = case.state.kind is Kind.MISSING and case.state.link is None

    def flush(self) -> None:
        inventory = self._scope.inventory
        # The store reports its own trouble, and the next pass tries again.
        with contextlib.suppress(StoreError):
            if inventory not in _RECORDED:
                self._note_unguarded(inventory)
                self._record_links(inventory)
            self._record_deletions()
            _RECORDED.add(inventory)

    def _note_unguarded(self, inventory: Inventory) -> None:
        """A file that was deleted on purpose is no longer checked, so no case tells that it is gone."""
        for path in map(str, self._scope.store.versions.paths_in(self._scope.key)):
            if path not in inventory.resources:
                self._is_gone[path] = not exists(path)

    def _record_links(self, inventory: Inventory) -> None:
        scope, links = self._scope, {}
        for folder in inventory.folders - {str(scope.root)}:
            with contextlib.suppress(OSError):
                if (scope.is_home or is_within(folder, scope.root)) and answers(folder):
                    links[Path(folder)] = os.readlink(folder)
        scope.store.folder_links.record(scope.key, links)

    def _record_deletions(self) -> None:
        scope, is_gone, self._is_gone = self._scope, self._is_gone, {}
        deletions = scope.store.deletions
        known = deletions.lasting(scope.key) if is_gone else set()
        if news := [path for path, gone in is_gone.items() if gone != (path in known)]:
            with scope.store.db.transaction():
                for path in news:
                    if is_gone[path]:
                        deletions.begin(scope.key, Path(path))
                    else:
                        deletions.end(Path(path))
