"""How many writes wait. Nothing here contacts a server, and an unchanged queue is not read again."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from healthd.memory.state import FLAGGED, HELD, ServerState, keys_in
from healthd.probes.files import signature
from healthd.settings.tables import MemorySettings
from healthd.workspace.scope import Scope


class Tally(NamedTuple):
    by_workspace: Counter[str]
    since: float | None
    """When the oldest waiting write was made."""
    size: int
    held: int
    flagged: int
    is_newer: bool

    @property
    def queued(self) -> int:
        return self.by_workspace.total()

    @property
    def is_clear(self) -> bool:
        return not (self.queued or self.held or self.flagged or self.is_newer)

    def fullness(self, settings: MemorySettings) -> float:
        return min(1.0, max(self.queued / settings.max_queued, self.size / (settings.max_queue_mib * 2**20)))


_tallies: dict[Path, tuple[int | None, Tally]] = {}


def queued_in(scope: Scope) -> int:
    """The writes that were made in this scope and still wait."""
    return queued_from(scope.store.home, scope.key)


def queued_from(home: Path, workspace: Path) -> int:
    return sum(tally(home, key).by_workspace[str(workspace)] for key in keys_in(home))


def fullness(scope: Scope) -> float:
    """From 0 to 1: the fullest of the queues in which this scope's writes wait, against its limit."""
    tallies = (tally(scope.store.home, key) for key in keys_in(scope.store.home))
    settings = scope.settings.memory
    return max((one.fullness(settings) for one in tallies if one.by_workspace[str(scope.key)]), default=0.0)


def tally(home: Path, key: str) -> Tally:
    file = home / "memory" / key / "queue.jsonl"
    now, known = signature(file), _tallies.get(file)
    if known and known[0] == now:
        return known[1]
    state = ServerState(home, key)
    waiting, aside = state.backlog(), Counter(item.aside for item in state.queue.set_aside())
    made = Tally(
        Counter(item.body.get("workspace", "") for item in waiting),
        min((item.at for item in waiting), default=None),
        state.queue.size,
        aside[HELD],
        aside[FLAGGED],
        state.queue.is_newer,
    )
    # A write that is under way joins the backlog, with no change to the file, if its proxy dies.
    if len(waiting) == len(state.queue):
        _tallies[file] = now, made
    return made
