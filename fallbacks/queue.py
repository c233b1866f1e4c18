"""A durable first-in, first-out queue in one file, shared by processes and threads."""

import contextlib
import errno
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fallbacks import locking
from fallbacks.queue_log import Log, Record, encode

_LOCK_SECONDS = 5
_WORTH_COMPACTING = 2**16


class QueueFullError(OSError):
    pass


@dataclass(eq=False)
class Item:
    id: str
    at: float
    body: Record
    aside: str = ""
    """Why it is out of the line. Such an item blocks nothing, and stays until it is removed or put back."""
    size: int = 0


class Queue:
    def __init__(self, path: Path, most_items: int = 2**31, most_bytes: int = 2**62) -> None:
        self.most_items, self.most_bytes = most_items, most_bytes
        self._log = Log(path)
        self._lock = threading.RLock()
        self._line: OrderedDict[str, Item] = OrderedDict()
        self._aside: dict[str, Item] = {}
        self._bytes = 0

    def __len__(self) -> int:
        with self._current():
            return len(self._line)

    @property
    def size(self) -> int:
        with self._current():
            return self._bytes

    @property
    def is_newer(self) -> bool:
        with self._current():
            return self._log.is_newer

    def waiting(self) -> list[Item]:
        with self._current():
            return list(self._line.values())

    def set_aside(self) -> list[Item]:
        with self._current():
            return list(self._aside.values())

    def first(self, wanted: Callable[[Item], bool] = lambda _: True) -> Item | None:
        with self._current():
            return next(filter(wanted, self._line.values()), None)

    def get(self, id: str) -> Item | None:
        with self._current():
            return self._find(id)

    def put(self, body: Record) -> Item:
        """On disk when it returns. Raises OSError if it is not, QueueFullError among them."""
        id = os.urandom(6).hex()
        with self._lock:
            self.put_all({id: body})
            return self._find(id) or Item(id, time.time(), body)

    def put_all(self, bodies: Mapping[str, Record]) -> None:
        """All or none, by id. An id that is there already is passed over."""
        with self._writing():
            now = time.time()
            lines = [encode({"id": id, "at": now, "put": body}) for id, body in bodies.items() if not self._find(id)]
            data = b"".join(lines)
            if len(self._line) + len(lines) > self.most_items:
                raise QueueFullError(errno.ENOSPC, f"the queue is full, at its limit of {self.most_items:,} entries")
            if self._bytes + len(data) > self.most_bytes:
                raise QueueFullError(errno.ENOSPC, f"the queue is full, at its limit of {self.most_bytes:,} bytes")
            self._log.append(data, sync=True)

    def update(self, id: str, *, aside: str | None = None, sync: bool = True, **facts: Any) -> bool:
        """Add facts to an item's body. `aside=""` puts it back, at the end. False if there is no such item."""
        return self._change(id, {"set": facts} if aside is None else {"set": facts, "aside": aside}, sync)

    def remove(self, id: str, *, sync: bool = True) -> bool:
        return self._change(id, {"gone": True}, sync)

    def _change(self, id: str, change: Record, sync: bool) -> bool:
        with self._writing():
            if self._find(id) is None:
                return False
            self._log.append(encode({"id": id, **change}), sync=sync)
            self._catch_up()
            if self._log.size > _WORTH_COMPACTING + 4 * self._bytes:
                with contextlib.suppress(OSError):
                    items = [*self._aside.values(), *self._line.values()]
                    self._log.rewrite(
                        {"id": one.id, "at": one.at, "put": one.body, "aside": one.aside} for one in items
                    )
            return True

    def _find(self, id: str) -> Item | None:
        return self._line.get(id) or self._aside.get(id)

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        with self._lock:
            self._catch_up()
            yield

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, locking.holding(self._log.path.with_suffix(".lock"), _LOCK_SECONDS) as is_ours:
            if not is_ours:
                raise TimeoutError(errno.ETIMEDOUT, f"another process keeps {self._log.path} locked")
            self._catch_up()
            yield
            self._catch_up()

    def _catch_up(self) -> None:
        is_anew, records = self._log.follow()
        if is_anew:
            self._line, self._aside, self._bytes = OrderedDict(), {}, 0
        for record in records:
            self._take_in(record)

    def _take_in(self, record: Record) -> None:
        id, item = record["id"], self._find(record["id"])
        if item is None:
            if isinstance(record.get("put"), dict) and isinstance(record.get("at"), int | float):
                item = Item(id, record["at"], record["put"], record.get("aside", ""), len(encode(record)))
                (self._aside if item.aside else self._line)[id] = item
                self._bytes += item.size
            return
        item.body = {**item.body, **record.get("set", {})}
        if "gone" in record or "aside" in record:
            del (self._aside if item.aside else self._line)[id]
        if "gone" in record:
            self._bytes -= item.size
        elif "aside" in record:
            item.aside = record["aside"]
            (self._aside if item.aside else self._line)[id] = item
