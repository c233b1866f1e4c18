"""What the parts of one proxy share."""

import contextlib
import os
import time
from collections import deque
from pathlib import Path

from healthd.mcp_client.messages import Call, Json
from healthd.memory.delivery import is_in_safe_mode
from healthd.memory.dialect import Dialect
from healthd.memory.local_copy import LocalCopy
from healthd.memory.state import ServerState
from healthd.memory.target import Target
from healthd.settings.tables import MemorySettings
from healthd.store import StatusFiles, Store
from healthd.system import places
from healthd.system.deadline import Attempt
from healthd.system.locks import is_held, locked

_READS_KEPT = 32
_CLOCK_GRAIN_NS = 50_000_000
_STALE_LOCK_SECONDS = 60


class ProxyContext:
    def __init__(self, store: Store | None, root: Path, target: Target, settings: MemorySettings) -> None:
        """`store` is None while another process keeps it locked."""
        self.root, self.target, self.seconds = root, target, settings.timeout
        self._store, self._home = store, Path(places.state_home())
        self.state = ServerState(self._home, target.key, settings)
        self.has_entry = False
        """Whether a config names this very store, so that its secrets can be read there again."""
        self.token = os.urandom(6).hex()
        self.local = LocalCopy(self.state, self.state.dialect(target))
        self.seen: deque[tuple[Call, Json]] = deque(maxlen=_READS_KEPT)
        """The latest reads, which show what the agent took a delete's target to be."""
        self._last_scoped: Call | None = None
        self._presence = contextlib.ExitStack()
        self._store_file = str(store.db.path if store else self._home / "store.db")
        self._safe: dict[str, tuple[int, bool]] = {}

    @property
    def dialect(self) -> Dialect:
        return self.local.dialect

    def learn(self, tools: list[Json]) -> None:
        self.state.note(tools=tools)
        if tools and tools != list(self.dialect.listed.values()):
            self.local = LocalCopy(self.state, self.state.dialect(self.target, tools))

    def note_scope(self, call: Call) -> None:
        if self.dialect.profile.keeps_scope and self.dialect.scope(call):
            self._last_scoped = call

    def with_scope(self, call: Call) -> Call:
        """The call, naming the store that the agent's session is in, since a replay runs in another session."""
        if self._last_scoped is None or self.dialect.scope(call):
            return call
        return self.dialect.in_scope_of(call, self._last_scoped) or call

    def enter(self) -> None:
        """Hold a lock that shows other processes that this proxy is alive."""
        self.state.create()
        for lock in self.state.path.glob("proxy-*.lock"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > _STALE_LOCK_SECONDS and not is_held(lock):
                    lock.unlink()
        self._presence.enter_context(locked(self.state.proxy_lock(self.token)))

    def leave(self) -> None:
        with contextlib.suppress(OSError):
            self.state.proxy_lock(self.token).unlink()
        self._presence.close()

    def is_in_safe_mode(self, workspace: str = "") -> bool:
        """Asked on each call, so the store is read only after it has changed; and a locked one stops nothing."""
        workspace = workspace or str(self.root)
        seen, is_safe = self._safe.get(workspace, (0, False))
        with contextlib.suppress(OSError):
            if (changed := os.stat(self._store_file).st_ctime_ns) != seen:
                is_settled = time.time_ns() - changed > _CLOCK_GRAIN_NS
                self._safe[workspace] = changed, is_safe
                is_safe = Attempt(lambda: self._ask_store(workspace)).result(1)
                self._safe[workspace] = changed if is_settled else 0, is_safe
        return is_safe

    def waiting_at(self, moment: float) -> list[Json]:
        """The writes that a read made at `moment` should see: this agent's own, and all that were acknowledged."""
        earlier = [item for item in self.state.queue.waiting() if item.at <= moment]
        return [one.body for one in earlier if one.body.get("owner") == self.token or not self.state.is_attended(one)]

    def tell_daemon(self) -> None:
        StatusFiles(self._home).poke(self.root)

    def _ask_store(self, workspace: str) -> bool:
        self._store = self._store or Store(self._home)
        self._store.db.refresh()
        return is_in_safe_mode(self._store, workspace)
