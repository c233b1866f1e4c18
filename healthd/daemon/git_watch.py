"""Tell a scope's witness when git takes and releases its index lock.

Only inotify will do: it gives the events of all folders in one order.
"""

import functools
import os

from healthd.probes.git_activity import Seen
from healthd.system.events import Events, OnChange, Source
from healthd.system.events.watches import Watches
from healthd.workspace.scope import Scope

_ENDS: dict[Events, Seen | None] = {"created": None, "moved away": Seen.WITH_INDEX, "deleted": Seen.WITHOUT_INDEX}


class GitWatch:
    def __init__(self, source: Source | None, scope: Scope, on_change: OnChange) -> None:
        """When git has finished changing guarded files, `on_change` hears of the index, written or not."""
        self._scope = scope
        self._on_change = on_change
        self._tops: dict[str, str] = {}
        ordered = source if source and source.is_ordered else None
        scope.git.witness.is_unordered = source is not None and not source.is_ordered
        self._watches = [Watches(ordered, functools.partial(self._on_event, end), kind) for kind, end in _ENDS.items()]

    def cover(self) -> None:
        self._tops = {str(repository.git_dir): str(repository.top) for repository in self._scope.repositories}
        for watches in self._watches:
            watches.cover(self._tops)
        is_complete = all(watches.is_complete for watches in self._watches)
        self._scope.git.witness.watched = frozenset(self._tops.values() if is_complete else ())

    def stop(self) -> None:
        for watches in self._watches:
            watches.cover(())

    def _on_event(self, end: Seen | None, path: str, _is_folder: bool) -> None:
        witness, tops = self._scope.git.witness, self._tops
        folder, name = os.path.split(path)
        if path in tops:
            witness.lost_track()
        elif name == "index.lock" and folder in tops:
            if end is None:
                witness.locked(tops[folder])
            elif witness.released(tops[folder], end):
                self._on_change(os.path.join(folder, "index"), False)
