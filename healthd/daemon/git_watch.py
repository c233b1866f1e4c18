"""Tell a scope's witness when git takes and releases its index lock.

Only inotify will do: it gives the events of all folders in one order.
"""

import functools
import os
from dataclasses import dataclass

from healthd.daemon.watching import InotifySource, OnChange, Source, Watch, Watches
from healthd.probes.git_witness import Seen
from healthd.workspace.scope import Scope


@dataclass
class _OneEvent:
    """A source that tells of one kind of event alone."""

    source: InotifySource
    mask: int

    def watch(self, folder: str, on_change: OnChange, content: bool) -> Watch:
        from watchdog.observers.inotify_c import InotifyConstants as In

        return self.source.watch_for(folder, on_change, self.mask | In.IN_MASK_ADD)

    def stop(self) -> None:
        """The source is not ours to stop."""


class GitWatch:
    def __init__(self, source: Source | None, scope: Scope, on_change: OnChange) -> None:
        """When git has finished changing guarded files, `on_change` hears of the index, written or not."""
        self._scope = scope
        self._on_change = on_change
        self._tops: dict[str, str] = {}
        self._watches: list[Watches] = []
        if isinstance(source, InotifySource):
            from watchdog.observers.inotify_c import InotifyConstants as In

            ends = {In.IN_CREATE: None, In.IN_MOVED_FROM: Seen.WITH_INDEX, In.IN_DELETE: Seen.WITHOUT_INDEX}
            for mask, end in ends.items():
                self._watches.append(Watches(_OneEvent(source, mask), functools.partial(self._on_event, end)))

    def cover(self) -> None:
        self._tops = {str(repository.git_dir): str(repository.top) for repository in self._scope.repositories}
        for watches in self._watches:
            watches.cover(self._tops)
        is_complete = bool(self._watches) and all(watches.is_complete for watches in self._watches)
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
