"""What healthd itself remembers of one server's memory: the record of delivered writes, and the queue."""

import contextlib
import itertools
import threading
from collections.abc import Iterable
from pathlib import Path

from fallbacks.queue_log import Log
from healthd.memory.client import Client
from healthd.memory.dialect import Call, Dialect, Verdict, data_of
from healthd.memory.models.base import MALFORMED, Model
from healthd.memory.models.graph import Graph
from healthd.memory.models.notes import Notes
from healthd.memory.models.titled import Titled
from healthd.memory.profiles import Json
from healthd.memory.state import ServerState


class LocalCopy:
    """Each model that it returns is the caller's own."""

    def __init__(self, state: ServerState, dialect: Dialect) -> None:
        self.dialect = dialect
        self._state = state
        self._log = Log(state.record_file)
        self._lock = threading.Lock()
        self._delivered = self.empty()

    def empty(self) -> Model:
        profile = self.dialect.profile
        return (Graph if profile.model == "graph" else Titled if "fetch" in profile.calls else Notes)(self.dialect)

    def delivered(self) -> Model:
        """What the server should hold."""
        with self._lock:
            return self._current().copy()

    def facts_before(self, client: Client, call: Call) -> Json:
        if self.dialect.profile.model == "graph":
            return {}
        return self.delivered().facts_before(client, call)

    def delivered_for(self, read: Call) -> Model:
        """What a read should find."""
        with self._lock:
            return self._current().only(read).copy()

    def expected(self, seen: Iterable[tuple[Call, Json]] = (), file: Path | None = None, before: str = "") -> Model:
        """What it should hold once the queue is delivered, with what reads and its own file have shown."""
        # The queue is read first: a write that moves to the record meanwhile then counts twice, which is harmless.
        waiting = [item.body for item in itertools.takewhile(lambda one: one.id != before, self._state.queue.waiting())]
        model = self.delivered()
        for call, reply in seen:
            if self.dialect.verdict(reply) is Verdict.DONE:
                model.observe(call, reply)
        if file:
            model.load(file)
        self._apply(model, waiting)
        return model

    def queued_for(self, read: Call, waiting: Iterable[Json]) -> Json:
        """What these writes alone hold for a read."""
        model = self.empty()
        self._apply(model, waiting)
        return model.answer(read)

    def as_if_delivered(self, read: Call, reply: Json, waiting: Iterable[Json]) -> Json | None:
        """The server's answer with these writes done. None unless the model gives that very answer without them."""
        model = self.empty()
        model.observe(read, reply)
        if model.answer(read) != data_of(reply):
            return None
        self._apply(model, waiting)
        return model.answer(read)

    def _current(self) -> Model:
        is_anew, records = self._log.follow()
        if is_anew:
            self._delivered = self.empty()
        self._apply(self._delivered, records)
        return self._delivered

    def _apply(self, model: Model, writes: Iterable[Json]) -> None:
        for write in writes:
            with contextlib.suppress(*MALFORMED):
                model.apply(call_of(write, self.dialect) or Call("add", {"text": write["text"]}), write)


def call_of(write: Json, dialect: Dialect) -> Call | None:
    """A plain text becomes a call only once the server's tools are known. None if it has no tool for that."""
    return dialect.call_to("add", write["text"]) if "text" in write else Call(write["tool"], write["arguments"])
