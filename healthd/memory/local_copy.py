"""healthd's own copy of one server's memory, worked out from the record of delivered writes and from the queue."""

import contextlib
import itertools
import threading
from collections.abc import Iterable
from pathlib import Path

from fallbacks.queue_log import Log
from healthd.mcp_client.messages import Call, Json, data_of
from healthd.memory.client import Client
from healthd.memory.dialect import Dialect, Verdict
from healthd.memory.models.base import MALFORMED, Model
from healthd.memory.models.graph import Graph, records_in
from healthd.memory.models.notes import Notes
from healthd.memory.models.titled import Titled
from healthd.memory.state import ServerState


class LocalCopy:
    """The caller may change any model that this returns."""

    def __init__(self, state: ServerState, dialect: Dialect) -> None:
        self.dialect = dialect
        self._state = state
        self._log = Log(state.record_file)
        self._lock = threading.Lock()
        self._delivered = self.empty()

    def empty(self) -> Model:
        profile = self.dialect.profile
        if profile.model == "graph":
            return Graph()
        return Titled(self.dialect) if "fetch" in profile.calls else Notes(self.dialect)

    def delivered(self, read: Call | None = None) -> Model:
        """What the server should hold, or the part of it that a read should find."""
        with self._lock:
            is_anew, records = self._log.follow()
            if is_anew:
                self._delivered = self.empty()
            self.apply(self._delivered, records)
            return (self._delivered.only(read) if read else self._delivered).copy()

    def expected(self, seen: Iterable[tuple[Call, Json]] = (), file: Path | None = None, before: str = "") -> Model:
        """What it should hold once the queue is delivered up to `before`, with what reads and its file have shown."""
        # The queue is read first: a write that moves to the record meanwhile then counts twice, which is harmless.
        waiting = [item.body for item in itertools.takewhile(lambda one: one.id != before, self._state.queue.waiting())]
        model = self.delivered()
        for call, reply in seen:
            if self.dialect.verdict(reply) is Verdict.DONE:
                model.observe(call, reply)
        if file and isinstance(model, Graph):
            model.take_in(filter(None, records_in(file)))
        return self.apply(model, waiting)

    def as_if_delivered(self, read: Call, reply: Json, waiting: Iterable[Json]) -> Json | None:
        """The server's answer with these writes done. Only a graph's answer can be rebuilt exactly, and not always."""
        if not isinstance(model := self.empty(), Graph):
            return None
        model.observe(read, reply)
        return self.apply(model, waiting).answer(read) if model.answer(read) == data_of(reply) else None

    def facts_before(self, client: Client, call: Call) -> Json:
        """What the record must say of a delete or an overwrite, and only the server can tell before it."""
        model = self.delivered() if isinstance(self._delivered, Notes) else None
        return model.facts_before(client, call) if isinstance(model, Notes) else {}

    def apply(self, model: Model, writes: Iterable[Json]) -> Model:
        for write in writes:
            with contextlib.suppress(*MALFORMED):
                model.apply(call_of(write, self.dialect) or Call("add", {"text": write["text"]}), write)
        return model


def call_of(write: Json, dialect: Dialect) -> Call | None:
    """A plain text becomes a call only once the server's tools are known. None if it has no tool for that."""
    return dialect.call_to("add", write["text"]) if "text" in write else Call(write["tool"], write["arguments"])
