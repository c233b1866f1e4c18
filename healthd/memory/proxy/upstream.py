"""The proxy's side towards the server: one thread that connects, delivers writes, and reconnects with backoff.

Writes go one at a time across all proxies, because the reference server loses concurrent ones.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

import tenacity

from healthd.errors import describe
from healthd.mcp_client.client import Connection
from healthd.mcp_client.messages import Json, params_of
from healthd.mcp_client.transport import Outage
from healthd.memory import health
from healthd.memory.client import Client
from healthd.memory.proxy.context import ProxyContext
from healthd.memory.proxy.writes import Writes
from healthd.memory.replay import Replayer, next_due

SAFE_MODE = "healthd is in safe mode"
_START_FACTOR = 6
_FIRST_PAUSE, _PAUSE_ON_DEMAND = 0.25, 2.0
LONGEST_PAUSE, LONGEST_PAUSE_FOR_A_URL = 15.0, 4.0
_SHORT_LIFE = 1.0
_SLICE_SECONDS, _LOCK_SECONDS, _LOOK_SECONDS = 1.0, 0.25, 1.0


class Downstream(Protocol):
    def hear(self, message: Json, line: bytes) -> None: ...

    def greeted(self, request: Json, reply: Json) -> bool:
        """Whether the agent was still waiting for the reply."""

    def changed(self) -> None: ...

    def is_asked_something(self) -> bool: ...


class Upstream:
    def __init__(self, context: ProxyContext, writes: Writes, downstream: Downstream) -> None:
        self.connection: Connection | None = None
        self.client: Client | None = None
        """Set while the server is well."""
        self.problem = ""
        """Why it is not. Empty during the first try after a start or a loss, which is worth waiting for."""
        self.is_writing = False
        self.greetings: deque[Json] = deque()
        self.jobs: deque[Callable[[], None]] = deque()
        """Run once the queue has had its turn, or the server is found to be away."""
        self._context, self._writes, self._downstream = context, writes, downstream
        self._greeting: Json | None = None
        self._wake = threading.Event()
        self._is_stopped = self._needs_probe = False
        threading.Thread(target=self._run, daemon=True).start()

    def wake(self) -> None:
        self._wake.set()

    def fault(self, outage: Outage) -> None:
        """A read showed that the server is not well, though it is connected."""
        self._mark_down(outage)
        self.wake()

    def stop(self) -> None:
        self._is_stopped = True
        if connection := self.connection:
            connection.close()

    def _run(self) -> None:
        longest = LONGEST_PAUSE if self._context.target.command else LONGEST_PAUSE_FOR_A_URL
        while not self._is_stopped:
            # A server that dies young, or fails on the same write, is no reason to start the pauses afresh.
            tenacity.Retrying(
                wait=tenacity.wait_exponential(_FIRST_PAUSE, longest),
                sleep=self._pause,
                after=lambda state: self._mark_down(state.outcome.exception() if state.outcome else None),
                stop=lambda _: self._is_stopped,
                retry_error_callback=lambda _: None,
            )(self._serve)

    def _serve(self) -> None:
        """One connection. It returns if the next may follow at once, and raises if a pause should come first."""
        self._connect()
        if (client := self.client) is None:
            return
        replayer, began = Replayer(self._context.state, client, self._context.local, self._writes), time.monotonic()
        try:
            while not self._is_stopped:
                self._wake.clear()
                if self.client is not client or client.connection.loss:
                    raise client.connection.loss or Outage(self.problem)
                if self.greetings:
                    return
                self._wake.wait(self._work(replayer))
        except Outage:
            was_of_use = time.monotonic() - began > _SHORT_LIFE or replayer.delivered
            if not (was_of_use and client.connection.loss):
                raise
        finally:
            self.client, self.is_writing = None, False

    def _connect(self) -> None:
        context = self._context
        while not (self.greetings or self._greeting) or (context.is_in_safe_mode() and context.dialect.listed):
            self._wake.clear()
            if self.greetings or self._greeting:
                self.problem = SAFE_MODE
                self._take_greeting()
                self._downstream.changed()
            self._wake.wait(_LOOK_SECONDS / 4 if self._greeting else _LOOK_SECONDS)
        if self.problem == SAFE_MODE:
            self.problem = ""
        if (self.connection is None or self.connection.loss or self.greetings) and not self._greet():
            return
        assert self.connection
        client = Client(context.target, self.connection, context.dialect)
        if self._needs_probe or len(context.state.queue) > self._writes.awaited:
            client.probe()
        if self._needs_probe and health.last_known(context.state).problem:
            health.note_well(context.state, context.target)
            context.tell_daemon()
        self.client, self.problem, self._needs_probe = client, "", False
        self._downstream.changed()

    def _take_greeting(self) -> None:
        """An agent greets again only after it has given up on its last greeting."""
        while self.greetings:
            self._greeting = self.greetings.popleft()

    def _greet(self) -> bool:
        context, was_greeted = self._context, self._greeting is not None
        self._take_greeting()
        greeting, connection = self._greeting, self.connection
        assert greeting
        if connection and was_greeted:
            # A server keeps to the revision in which it was first greeted.
            connection.close()
        if connection is None or connection.loss:
            connection = self.connection = Connection(
                context.target, context.seconds, self._downstream.hear, self._on_loss
            )
            connection.is_waiting_for_agent = self._downstream.is_asked_something
        reply = connection.greet(greeting["method"], params_of(greeting), context.seconds * _START_FACTOR)
        is_passed_on = self._downstream.greeted(greeting, reply)
        if "result" not in reply and "id" in greeting:
            if is_passed_on:
                self._greeting, self.problem = None, ""
                return False
            connection.close()
            raise Outage("it refused the handshake")
        connection.confirm()
        context.learn(connection.list_tools())
        return True

    def _work(self, replayer: Replayer) -> float:
        """Deliver for one turn. Returns how long to rest."""
        context, writes = self._context, self._writes
        is_done = not writes.unqueued and next_due(context.state, context.is_in_safe_mode) is None
        try:
            if not is_done:
                with context.state.delivering(_LOCK_SECONDS):
                    self.is_writing = True
                    is_done = replayer.run(context.is_in_safe_mode, _SLICE_SECONDS)
                    while is_done and writes.send_unqueued(replayer):
                        pass
        except TimeoutError:
            pass
        except OSError as error:
            writes.answer_as_queued(f"healthd cannot keep track of deliveries ({describe(error)})")
            while not len(context.state.queue) and writes.send_unqueued(replayer):
                pass
            writes.refuse_unqueued(describe(error))
            is_done = True
        finally:
            self.is_writing = False
        self._run_jobs()
        if is_done:
            writes.caught_up()
        return _LOOK_SECONDS if is_done else 0.002

    def _run_jobs(self) -> None:
        while self.jobs:
            self.jobs.popleft()()

    def _on_loss(self, outage: Outage) -> None:
        self._needs_probe, self.client = True, None
        self._downstream.changed()
        self.wake()

    def _mark_down(self, error: BaseException | None) -> None:
        if self._is_stopped or error is None:
            return
        outage = error if isinstance(error, Outage) else Outage(describe(error))
        is_news, self._needs_probe = not self.problem, True
        if is_news:
            said = self._context.target.scrubbed(str(outage))
            self.problem = f"the memory server is unavailable: {said}"
            health.note_problem(self._context.state, said, outage.cause)
            self._context.tell_daemon()
        self.client = None
        self._downstream.changed()
        self._run_jobs()

    def _pause(self, seconds: float) -> None:
        """An agent's call cuts a long pause short, and a new greeting any."""
        began = time.monotonic()
        while not self.greetings and (elapsed := time.monotonic() - began) < seconds:
            self._wake.clear()
            if self._wake.wait(seconds - elapsed):
                self._run_jobs()
                seconds = min(seconds, _PAUSE_ON_DEMAND)
