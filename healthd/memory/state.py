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
from healthd.memory import profiles
from healthd.memory.dialect import Dialect
from healthd.memory.profiles import Json
from healthd.memory.target import Target, is_secret, masked_words
from healthd.redact import mask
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

    def keep(self, name: str, value: Any) -> None:
        """Raises OSError."""
        stored = versioned.load(file := self.path / f"{name}.json")
        if not versioned.is_newer(stored) and stored.get("value") != value:
            self.create()
            versioned.write(file, {"value": value})

    def note(self, **facts: Any) -> None:
        """For facts that only save work. A full disk must not stop a server that is well."""
        for name, value in facts.items():
            with contextlib.suppress(OSError):
                self.keep(name, value)

    def dialect(self, target: Target, tools: list[Json] | None = None) -> Dialect:
        tools = tools or self.fact("tools") or []
        if target.profile:
            return Dialect(profiles.named(target.profile), tools)
        found = profiles.offering([tool["name"] for tool in tools]) if tools else target.launch_profile
        return Dialect(found or profiles.GENERIC, tools)

    def delivering(self, wait: float) -> AbstractContextManager[None]:
        """Only its holder sends writes to the server. Raises TimeoutError."""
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
        """Call while delivering. The oldest half goes when the record is full."""
        with contextlib.suppress(OSError):
            log = Log(self.record_file)
            with contextlib.suppress(FileNotFoundError), self.record_file.open("rb") as file:
                log.is_newer = re.match(rb'\{"v":(?!1,)\d', file.read(8)) is not None
            log.append(encode({"id": os.urandom(6).hex(), "at": time.time(), **write}), sync=False)
            if self.record_file.stat().st_size > _LONGEST_RECORD:
                records = log.follow()[1]
                log.rewrite(records[(len(records) + 1) // 2 :])

    def remember(
        self, name: str, target: Target, user: Path, fingerprint: str, *, in_home: bool, is_lacking: bool = False
    ) -> None:
        """How to reach the server without its entry, which may change while writes wait. Secrets are left out."""
        users = sorted({*self.fact("server", {}).get("users", ()), str(user)})
        plain = {"command": masked_words(target.command), "url": mask(target.url), "env": _plain(target.env)}
        place = {"cwd": target.cwd, "transport": target.transport, "profile": target.profile}
        is_whole = _launch(target) == {**plain, "headers": {}} and not is_lacking
        facts = {"name": name, "users": users, "in_home": in_home, "trust": [str(user), fingerprint]}
        self.note(server={**facts, "target": {**plain, **place}, "is_whole": is_whole})

    def keep_secrets(self, target: Target) -> None:
        """For a server that no entry leads back to. They stay only while writes wait."""
        server = self.fact("server", {})
        if not server.get("is_whole") and server.get("target", {}).get("command") == masked_words(target.command):
            self.note(secrets={"trust": server["trust"], "launch": _launch(target)})

    def secrets(self) -> Json:
        """Two entries can lead to one store. What one left must not run under the other's trust."""
        kept = self.fact("secrets", {})
        is_current = kept and kept["trust"][1] == self.fact("server", {}).get("trust", [None, None])[1]
        return dict(kept["launch"]) if is_current else {}

    def forget_secrets(self) -> None:
        if not len(self.queue) and not any(item.aside == HELD for item in self.queue.set_aside()):
            with contextlib.suppress(OSError):
                (self.path / "secrets.json").unlink()


def keys_in(home: Path) -> Iterator[str]:
    with contextlib.suppress(OSError):
        yield from sorted(os.listdir(home / "memory"))


def _launch(target: Target) -> Json:
    """Of the secrets in an inherited environment, only those that are the server's own."""
    own = {name: value for name, value in target.env.items() if name in (target.declared or ())}
    inherited = {name: value for name, value in target.env.items() if name in target.store_variables}
    env = {**_plain(target.env), **own, **inherited}
    return {"command": list(target.command), "url": target.url, "env": env, "headers": dict(target.headers)}


def _plain(env: Any) -> dict[str, str]:
    return {name: value for name, value in env.items() if not is_secret(name, value)}


def purge(home: Path, user: Path) -> None:
    """Remove what is kept for the servers of this workspace alone. Writes that were never delivered stay."""
    for key in list(keys_in(home)):
        state = ServerState(home, key)
        if state.fact("server", {}).get("users") == [str(user)]:
            with contextlib.suppress(TimeoutError), state.delivering(wait=1):
                if not len(state.queue) and not state.queue.set_aside():
                    for file in state.path.glob("*.json"):
                        file.unlink()
                    state.record_file.unlink(missing_ok=True)
