"""Follow the agents' lists of projects. While none changes, a look costs a `stat` or two of each."""

import logging
import time
from pathlib import Path

from healthd.agents.base import ProjectList
from healthd.checks.scope_state import is_gone
from healthd.errors import HealthdError
from healthd.probes.files import is_folder, signature
from healthd.store import Store
from healthd.system import clock
from healthd.workspace.listed_projects import Roots, project_lists, read

# A listed folder may come back, or gain a root of its own, with no change to any list.
_AFRESH_SECONDS = 600
_REST_FOR_EACH_SECOND_OF_WORK = 100
_log = logging.getLogger(__name__)


class TakeUp:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._signatures: dict[Path, tuple[object, bool]] = {}
        """Each list's when it was last read, and whether it had then stood still since the look before."""
        self._roots: dict[str, Path | None] = {}
        """None for a folder that is there, but is no project."""
        self._afresh_at = 0.0
        self._rests_until = 0.0

    def look(self) -> bool:
        """Returns whether the registry has changed."""
        if clock.now() < self._rests_until:
            return False
        has_changed, began = False, time.thread_time()
        if clock.now() >= self._afresh_at:
            has_changed = self._let_go()
            self._signatures, self._roots, self._afresh_at = {}, {}, clock.now() + _AFRESH_SECONDS
        due = [(agent, one) for agent, one in project_lists() if self._is_due(one)]
        listed = [(agent, folder) for agent, one in due for folder in read(one).folders]
        # An agent may rewrite a large list every second.
        self._rests_until = clock.now() + min(60, (time.thread_time() - began) * _REST_FOR_EACH_SECOND_OF_WORK)
        if new := {folder: agent.title for agent, folder in listed if folder not in self._roots and is_folder(folder)}:
            has_changed |= self._register(new)
        return has_changed

    def _is_due(self, project_list: ProjectList) -> bool:
        """Once more after it has changed, since a session's folder is made before its first line is written."""
        path = project_list.path
        now, (was, is_settled) = (signature(path), signature(f"{path}-wal")), self._signatures.get(path, (None, False))
        self._signatures[path] = now, now == was
        return now != was or not is_settled

    def _register(self, listed: dict[str, str]) -> bool:
        registry, roots, has_changed = self._store.registry, Roots(self._store), False
        for folder, title in listed.items():
            try:
                if (root := roots.of(folder)) is None:
                    self._roots[folder] = None
                    continue
                # In one transaction, so that a `forget` or a `setup --remove` at this moment stands.
                with self._store.db.transaction():
                    if registry.takes_up_projects and not (registry.of(root).registered or roots.was_forgotten(root)):
                        registry.register(root)
                        has_changed = True
                        _log.info("%s has worked in %s, so it is guarded now. It is not trusted.", title, root)
                self._roots[folder] = root
            except (HealthdError, OSError) as error:
                _log.debug("%s was not taken up: %s", folder, error)
        return has_changed

    def _let_go(self) -> bool:
        """A scratch folder that never held a file to guard is not missed when it is deleted."""
        store, roots = self._store, set(filter(None, self._roots.values()))
        gone = [root for root in roots if is_gone(root) and not store.versions.knows(root)]
        for root in gone:
            store.registry.unregister(root)
        return bool(gone)
