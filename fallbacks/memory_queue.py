"""Writes to a service that may be down: each is on disk before it is sent, and they arrive in order."""

import contextlib
import copy
import inspect
import json
import logging
import math
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fallbacks import locking
from fallbacks.formats import check_depth
from fallbacks.queue import Queue

_NOT_AWAITED = "`send` is not awaited, so it must be a plain function that returns once the item is delivered"
_log = logging.getLogger("fallbacks")


class MemoryQueue:
    """Any number of threads and processes may share a folder. One at a time calls its `send`.

    An item is removed once `send` has returned, so a process that is killed in between sends it again.
    """

    def __init__(self, folder: str | Path, send: Callable[[Any], object]) -> None:
        if inspect.iscoroutinefunction(send):
            raise TypeError(_NOT_AWAITED)
        self._folder = Path(os.path.abspath(folder))
        self._send = send
        self._queue = Queue(self._folder / "queue.jsonl")
        self._sender: int | None = None
        self._is_down = False

    def __len__(self) -> int:
        return len(self._queue)

    def put(self, item: Any) -> bool:
        """True if the item has been delivered, False if it waits on disk. It must be something that JSON can hold.

        Raises OSError if it could be neither kept nor sent.
        """
        check_depth(item)
        item = json.loads(json.dumps(item))
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            kept = self._queue.put({"item": item})
        except OSError:
            # A full disk must not stop a write that the service would take.
            if len(self) or not self._try(item):
                raise
            return True
        # It is safe already, so no failure from here on may make the caller put it again.
        with contextlib.suppress(OSError):
            self._deliver(patience=0)
            return self._queue.get(kept.id) is None
        return False

    def flush(self) -> int:
        """Send what waits, oldest first, until `send` raises. Returns how many items it delivered."""
        return self._deliver(patience=0 if self._sender == threading.get_ident() else math.inf)

    def _deliver(self, patience: float) -> int:
        delivered = 0
        # Whoever put an item while we had the turn has left it to us, so look once more after giving the turn up.
        while len(self):
            with locking.holding(self._folder / "send.lock", patience) as is_ours:
                if not is_ours:
                    break
                self._sender = threading.get_ident()
                try:
                    while first := self._queue.first():
                        if not self._try(copy.deepcopy(first.body["item"])):
                            return delivered
                        self._queue.remove(first.id)
                        delivered += 1
                finally:
                    self._sender = None
        return delivered

    def _try(self, item: Any) -> bool:
        try:
            if inspect.iscoroutine(result := self._send(item)):
                result.close()
                raise TypeError(_NOT_AWAITED)
        except Exception as error:
            if not self._is_down:
                _log.warning(
                    "Writes wait in %s, since sending failed: %s: %s", self._folder, type(error).__name__, error
                )
            self._is_down = True
            return False
        self._is_down = False
        return True
