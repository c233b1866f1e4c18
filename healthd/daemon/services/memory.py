"""Replay memory queues as soon as their servers are back, and keep the memory findings up to date."""

import functools
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from healthd.checks.memory import check_memory
from healthd.daemon.scope_worker import ScopeWorker
from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.mcp_entries.config import McpConfig
from healthd.model.report import Report
from healthd.probes.files import signature
from healthd.store import scope_id
from healthd.system import clock
from healthd.system.waiting import backoff
from healthd.workspace.scope import HOME_KEY, Memo, Scope

_LOOK_EVERY_SECONDS = 30
_POKE_DELAY = 0.1
_FIRST_PAUSE, _SHORT_PAUSE, _LONG_PAUSE = 1.0, 4.0, 30.0
_YOUNG_OUTAGE = 120.0
_GLANCE = 1.0
"""How often the files on which a server rests are looked at, in a young outage."""
_log = logging.getLogger(__name__)
_STAMP = Memo[Sequence[object]](list)
_ENTRIES = Memo[list[object] | None](lambda: None)


class _Retry(NamedTuple):
    digest_inputs: Callable[[], str]
    witness: str
    """What that gave before the try that failed."""
    since: float
    failures: int
    due: float


class Memory(Service):
    name = "memory"

    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        self._poked: set[str] = set()
        self._retries: dict[str, _Retry] = {}

    def start(self) -> None:
        self._retries = {}
        self.supervisor.schedule.set(Memory, {_LOOK_EVERY_SECONDS: self._look})
        self._look()

    def _look(self) -> None:
        if os.path.isdir(self.supervisor.store.home / "memory"):
            self.work_now()

    def poked(self, scope_id: str) -> None:
        """Trust, safe mode, a queue or a server's health may have changed."""
        self._poked.add(scope_id)
        self.worker.due_in(_POKE_DELAY)

    def hear(self, scope_worker: ScopeWorker, report: Report) -> None:
        """A report follows each change of a guarded file, and so each edit of an entry."""
        scope = scope_worker.scope
        if not scope.is_surveyed:
            return
        stamp = [scope.settings, *(signature(config.path) for config in scope.inventory.declared(McpConfig))]
        if stamp == _STAMP[scope] or not check_memory.is_enabled(scope.settings):
            return
        _STAMP[scope] = stamp
        before, _ENTRIES[scope] = _ENTRIES[scope], _entries_in(scope)
        if before not in (None, _ENTRIES[scope]):
            self.poked(scope_id(scope.key))

    def work(self) -> None:
        poked, self._poked = self._poked, set()
        changed: set[Path] = set()
        home = self.supervisor.store.home
        if os.path.isdir(home / "memory"):
            from healthd.memory.backlog import tally
            from healthd.memory.state import keys_in

            for key in keys_in(home):
                workspaces = list(map(Path, tally(home, key).by_workspace))
                if workspaces and self._replay(key, workspaces, is_poked=bool(poked & set(map(scope_id, workspaces)))):
                    changed.update(workspaces)
                elif not workspaces and key in self._retries:
                    del self._retries[key]
                    changed.update(self.supervisor.workers)
        is_young = any(clock.now() - retry.since < _YOUNG_OUTAGE for retry in self._retries.values())
        self.work_every(_GLANCE if is_young else None)
        for root, scope_worker in self.supervisor.workers.items():
            is_concerned = root in changed or scope_id(root) in poked or (changed and scope_worker.scope.is_home)
            if is_concerned and scope_worker.is_ready and check_memory in scope_worker.guard.runner.checks():
                scope_worker.run_checks([check_memory])

    def _replay(self, key: str, workspaces: list[Path], *, is_poked: bool) -> bool:
        """Returns whether there is news."""
        from healthd.app.memory import replay_unattended, unguarded_scope
        from healthd.memory.health import inputs_digest
        from healthd.memory.servers import reachable
        from healthd.memory.state import ServerState

        store, last, now = self.supervisor.store, self._retries.get(key), clock.now()
        if last and now < last.due and not is_poked and last.digest_inputs() == last.witness:
            self.worker.due_in(last.due - now)
            return False
        workers = filter(None, map(self.supervisor.workers.get, [*workspaces, HOME_KEY]))
        scopes = [scope_worker.scope for scope_worker in workers]
        unguarded = (unguarded_scope(store, one) for one in workspaces if one not in self.supervisor.workers)
        if (server := reachable(store, key, [scope for scope in scopes if scope.is_surveyed], unguarded)) is None:
            return False
        digest_inputs = functools.partial(inputs_digest, ServerState(store.home, server.target.key), server.target)
        witness, delivery = digest_inputs(), replay_unattended(store, server, workspaces[0], scopes)
        if delivery.delivered:
            _log.info("Delivered %d queued writes to the memory server %s.", delivery.delivered, server.name)
        if not delivery.problem:
            self._retries.pop(key, None)
            return True
        since, failures = (last.since, last.failures + 1) if last and not is_poked else (now, 1)
        longest = _SHORT_PAUSE if server.target.url or now - since < _YOUNG_OUTAGE else _LONG_PAUSE
        pause = backoff(failures, _FIRST_PAUSE, longest)
        self._retries[key] = _Retry(digest_inputs, witness, since, failures, clock.now() + pause)
        self.worker.due_in(pause)
        return last is None or bool(delivery.delivered)


def _entries_in(scope: Scope) -> list[object]:
    """What the scope's files say of its memory servers."""
    if not check_memory.applies(scope):
        return []
    from healthd.memory.servers import configured

    return [(server.name, server.source, server.entry) for server in configured(scope)]
