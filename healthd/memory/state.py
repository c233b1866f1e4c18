"""What healthd keeps for one server: its queue, the record of delivered writes, and small facts."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from fallbacks.durable import sync_folder
from fallbacks.queue import Item, Queue
from fallbacks.queue_log import Log, encode
from healthd.mcp_client.messages import Call, Json
from healthd.memory import profiles
from healthd.memory.dialect import Dialect
from healthd.memory.target import Target
from healthd.settings.tables import MemorySettings
from healthd.system import versioned
from healthd.system.folders import private_folder
from healthd.system.locks import is_held, locked

HELD, FLAGGED = "held", "flagged"
_LONGEST_RECORD = 2**25


class ServerState:
    def __init__(self, home: Path, key: str, settings: MemorySettings | None = None) -> None:
        settings = settings or MemorySettings()
        self.key = key
        self.path = home / "memory" / key
        self.queue = Queue(self.path / "queue.jsonl", settings.max_queued, int(settings.max_queue_mib * 2**20))
        self.record_file = self.path / "record.jsonl"

    def create(self) -> None:
        if not self.path.is_dir():
            private_folder(self.path)
            for folder in self.path.parents[:2]:
                sync_folder(folder)

    def fact(self, name: str, default: Any = None) -> Any:
        return versioned.read(self.path / f"{name}.json").get("value", default)

    def note(self, **facts: Any) -> None:
        """Keep each fact in a file of its name, if possible. A full disk must not stop a server that is well."""
        for name, value in facts.items():
            stored = versioned.load(file := self.path / f"{name}.json")
            if not versioned.is_newer(stored) and stored.get("value") != value:
                with contextlib.suppress(OSError):
                    self.create()
                    versioned.write(file, {"value": value})

    def dialect(self, target: Target, tools: list[Json] | None = None) -> Dialect:
        if target.requests:
            from healthd.memory.plain_http.dialect import PlainDialect

            return PlainDialect(profiles.named(target.profile) if target.profile else profiles.GENERIC, target.requests)
        tools = tools or self.fact("tools") or []
        if target.profile:
            return Dialect(profiles.named(target.profile), tools)
        found = profiles.offering([tool["name"] for tool in tools]) if tools else target.launch_profile
        return Dialect(found or profiles.GENERIC, tools)

    def has_spoken_to(self, target: Target) -> bool:
        """Whether the server has ever answered as its entry says that it would."""
        return bool(self.fact("spoken") == target.probe_digest) if target.requests else self.fact("tools") is not None

    def data_file(self, target: Target) -> Path | None:
        """The file in which the server keeps its memory, where that can be known."""
        return target.file_of(self.dialect(target).profile)

    def delivering(self, wait: float) -> AbstractContextManager[None]:
        """The lock that a process needs to send writes to the server. Raises TimeoutError."""
        return locked(self.path / "delivery.lock", wait)

    def proxy_lock(self, token: str) -> Path:
        return self.path / f"proxy-{token}.lock"

    def is_attended(self, item: Item) -> bool:
        """Whether an agent still waits for this write's real reply, which its own proxy will fetch."""
        owner = item.body.get("owner") or ""
        return bool(owner) and time.time() < item.body["until"] and is_held(self.proxy_lock(owner))

    def backlog(self) -> list[Item]:
        return [item for item in self.queue.waiting() if not self.is_attended(item)]

    def record(self, write: Json) -> None:
        """Add a delivered write to the record, while `delivering`. The oldest half goes when the record is full."""
        with contextlib.suppress(OSError):
            log = Log(self.record_file)
            # The first line tells the format, which saves reading the whole record for each write.
            with contextlib.suppress(FileNotFoundError), self.record_file.open("rb") as file:
                log.is_newer = re.match(rb'\{"v":(?!1,)\d', file.read(8)) is not None
            log.append(encode({"id": os.urandom(6).hex(), "at": time.time(), **write}), sync=False)
            if self.record_file.stat().st_size > _LONGEST_RECORD:
                records = log.follow()[1]
                log.rewrite(records[(len(records) + 1) // 2 :])

    def times_recorded(self, call: Call, before: float) -> int:
        records = Log(self.record_file).follow()[1]
        return sum(one.get("arguments") == call.arguments and one["at"] < before for one in records)

    def forget_secrets(self) -> None:
        if not len(self.queue) and not any(item.aside == HELD for item in self.queue.set_aside()):
            with contextlib.suppress(OSError):
                (self.path / "secrets.json").unlink()


def keys_in(home: Path) -> Iterator[str]:
    with contextlib.suppress(OSError):
        yield from sorted(os.listdir(home / "memory"))


def purge(home: Path, workspace: Path) -> None:
    """Remove what is kept for the servers of this workspace alone. Writes that were never delivered stay."""
    for key in keys_in(home):
        state = ServerState(home, key)
        if state.fact("server", {}).get("users") == [str(workspace)]:
            with contextlib.suppress(TimeoutError), state.delivering(wait=1):
                if not len(state.queue) and not state.queue.set_aside():
                    for file in state.path.glob("*.json"):
                        file.unlink()
                    state.record_file.unlink(missing_ok=True)
