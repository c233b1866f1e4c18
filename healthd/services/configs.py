"""Is a service's config refused, and when was it last changed or repaired?"""

import contextlib
import os
from pathlib import Path

from fallbacks.formats import Format, LimitError
from healthd.layouts.declarations import Reference
from healthd.layouts.services import Service
from healthd.model import Kind, Resource, Role
from healthd.probes.files import read_state
from healthd.store import Label, State, StoreError
from healthd.workspace.scope import Scope
from healthd.workspace.validity import copy_fault


class Configs:
    """Its config, and the files which that includes."""

    def __init__(self, scope: Scope, service: Service) -> None:
        self._scope = scope
        self._paths = [service.config] if service.config else []
        references = scope.inventory.declared(Reference) if self._paths else []
        for path in self._paths:
            included = {one.target for one in references if one.source == path and one.purpose.startswith("an include")}
            self._paths += sorted(included.difference(self._paths))

    def refused(self) -> Path | None:
        """An included file comes first, since its fault is also that of the file which includes it."""
        return next(filter(self._is_refused, reversed(self._paths)), None)

    def changed_at(self) -> float:
        """`cp -p`, `mv` and a new link bring an old modification time along, so the inode's own counts too."""
        times = [self.repaired_at()]
        for path in self._paths:
            with contextlib.suppress(OSError):
                times += [path.lstat().st_ctime, (status := path.stat()).st_ctime, status.st_mtime]
        return max(times)

    def repaired_at(self) -> float:
        """When healthd last changed one of them, if that was a repair."""
        with contextlib.suppress(StoreError):
            entries = [one for path in self._paths for one in self._scope.store.journal.of(path)]
            last = max((one for one in entries if one.state is State.APPLIED), key=lambda one: one.at, default=None)
            if last and not last.undoes and (last.code or last.remedy == "restore"):
                return last.at
        return 0.0

    def _is_refused(self, path: Path) -> bool:
        state = read_state(path)
        if state.kind is not Kind.FILE:
            # A service that never had a config may run without one.
            is_needed = path != self._paths[0] or str(path) in self._scope.inventory.resources
            return is_needed and not os.path.isfile(path)
        with contextlib.suppress(StoreError):
            accepted = self._scope.store.marks.of(path).get(Label.ACCEPTED)
            if accepted and accepted.value == state.fingerprint:
                return False
        # Of a file that is not guarded only the syntax is known, and JSON5 takes the most.
        resource = self._scope.inventory.resources.get(str(path)) or Resource(path, Role.CONFIG, Format.JSON5)
        try:
            return copy_fault(self._scope, resource, state.data) is not None
        except LimitError:
            return False
