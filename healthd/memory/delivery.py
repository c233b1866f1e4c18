"""Put writes in a server's queue, and deliver it from outside a proxy: connect with backoff, then replay."""

import contextlib
import functools
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from fallbacks.chain import Step
from fallbacks.queue import Queue
from healthd.errors import HealthdError, describe
from healthd.mcp_client.transport import Outage
from healthd.memory import advice, health, profiles
from healthd.memory.client import Client, opened
from healthd.memory.replay import IsHeldBack, Replayer, next_due
from healthd.memory.servers import Server, pin, remember
from healthd.memory.state import ServerState
from healthd.redact import mask
from healthd.store import Store, StoreError
from healthd.system import clock
from healthd.workspace.scope import Scope

FIRST_PAUSE = 0.2
_TURN_SECONDS, _BETWEEN_TURNS = 2.0, 0.01
_SHORT_RESPITE, _LONGEST_RESPITE = 2.0, 900.0
"""Of the pause that a server asks for: how much a command sits out, and how much is granted at all."""


@dataclass
class Delivery:
    delivered: int = 0
    steps: list[Step] = field(default_factory=list)
    """Those of the fallback chain: the server, each reconnection, and then the queue."""
    problem: str = ""
    """Why writes still wait, or the server was not reached."""


@contextlib.contextmanager
def queueing(scope: Scope, server: Server) -> Iterator[Queue]:
    """The server's queue, to put writes in. Raises HealthdError if they are not on disk."""
    state = server.state_in(scope)
    if server.lacks_add:
        message = f"Nothing was stored or queued: `{server.name}` has no `add` request. {advice.on_adding(server)}"
        raise HealthdError("not_queued", message.rstrip())
    if server.target.profile:
        profiles.named(server.target.profile)
    try:
        state.create()
        if not server.obstacle:
            pin(state, server, scope.key)
        if not state.fact("server") or (server.source and (server.target.requests or not server.obstacle)):
            remember(state, server, scope.key)
        yield state.queue
    except OSError as error:
        raise HealthdError("not_queued", f"Nothing was stored: {describe(error)}.") from None


def deliver(
    scope: Scope,
    server: Server,
    attempts: int = 3,
    is_held_back: IsHeldBack | None = None,
    even_if_empty: bool = False,
    insists: bool = False,
) -> Delivery:
    """Replay the server's queue. What cannot be delivered stays in it. `insists` tries even within a `Retry-After`."""
    state, delivery = server.state_in(scope), Delivery()
    is_held_back = is_held_back or functools.partial(is_in_safe_mode, scope.store)
    if not even_if_empty and next_due(state, is_held_back) is None:
        delivery.problem = "safe mode is on" if len(state.queue) else ""
    elif server.obstacle:
        delivery.problem = server.obstacle
    elif server.lacks_add and len(state.queue):
        delivery.problem = "it has no `add` request"
    elif (respite := _respite(state)) > (_SHORT_RESPITE if attempts > 1 else 0) and not insists:
        delivery.problem = f"it has asked to be left alone for another {math.ceil(respite)} s"
    else:
        _connect_and_replay(state, server, scope.settings.memory.timeout, attempts, is_held_back, delivery)
    if delivery.problem:
        if not delivery.steps:
            delivery.steps.append(Step("server", "rejected", delivery.problem))
        waiting = len(state.queue)
        delivery.steps.append(Step("queue", "used" if waiting else "nothing", f"{waiting:,} waiting"))
    if delivery.steps:
        state.note(steps=[asdict(step) for step in delivery.steps])
    return delivery


def is_in_safe_mode(store: Store, workspace: str) -> bool:
    with contextlib.suppress(StoreError):
        return store.registry.of(Path(workspace)).safe_mode
    return False


def _connect_and_replay(
    state: ServerState, server: Server, seconds: float, attempts: int, is_held_back: IsHeldBack, delivery: Delivery
) -> None:
    import tenacity

    def try_once() -> None:
        source = "reconnect" if delivery.steps else "server"
        if (respite := _respite(state)) <= _SHORT_RESPITE:
            time.sleep(respite)
        try:
            with opened(server.target, state, seconds) as client:
                _probe_first(state, client)
                replayer = Replayer(state, client)
                try:
                    _replay_in_turns(state, replayer, seconds * 2, is_held_back)
                finally:
                    delivery.delivered += replayer.delivered
        except Outage as outage:
            delivery.steps.append(Step(source, "failed", mask(str(outage))))
            if outage.retry_after:
                state.note(respite=clock.wall() + min(outage.retry_after, _LONGEST_RESPITE))
            raise
        if state.fact("respite"):
            state.note(respite=0)
        delivery.steps.append(Step(source, "used"))

    was_emptied = health.last_known(state).cause == "empty"
    try:
        tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_worth_another_try),
            wait=tenacity.wait_exponential(FIRST_PAUSE),
            stop=tenacity.stop_after_attempt(attempts) | tenacity.stop_after_delay(seconds),
            reraise=True,
        )(try_once)
    except Outage as outage:
        delivery.problem = health.note_problem(state, str(outage), outage.cause).problem
    except OSError as error:
        delivery.problem = describe(error)
    else:
        if not was_emptied:
            health.note_well(state, server.target)


def _respite(state: ServerState) -> float:
    left: float = state.fact("respite", 0) - clock.wall()
    # More than was ever granted means that the clock has been set back.
    return left if 0 < left <= _LONGEST_RESPITE else 0.0


def _is_worth_another_try(error: BaseException) -> bool:
    return isinstance(error, Outage) and error.cause != "unsupported" and error.retry_after <= _SHORT_RESPITE


def _probe_first(state: ServerState, client: Client) -> None:
    """A `probe` with a wrong path says nothing against `add`."""
    try:
        client.probe()
    except Outage as outage:
        is_mistaken = outage.cause == "transport" and not state.has_spoken_to(client.target)
        if not is_mistaken or client.connection.loss or not len(state.queue):
            raise


def _replay_in_turns(state: ServerState, replayer: Replayer, patience: float, is_held_back: IsHeldBack) -> None:
    """Other processes get the lock between turns. Raises TimeoutError if one write stays first for too long."""
    head, since = None, time.monotonic()
    while item := next_due(state, is_held_back):
        if item.id != head:
            head, since = item.id, time.monotonic()
        elif time.monotonic() - since > patience:
            raise TimeoutError(0, "another healthd process is delivering the queue")
        with contextlib.suppress(TimeoutError), state.delivering(_TURN_SECONDS):
            if replayer.run(is_held_back, _TURN_SECONDS):
                return
        time.sleep(_BETWEEN_TURNS)
