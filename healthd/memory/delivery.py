"""Put writes in a server's queue, and deliver it from outside a proxy: connect with backoff, then replay."""

import contextlib
import functools
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from fallbacks.chain import Step
from fallbacks.queue import Queue
from healthd.errors import HealthdError, describe
from healthd.mcp_client.transport import Outage
from healthd.memory import health
from healthd.memory.client import opened
from healthd.memory.replay import IsHeldBack, Replayer, next_due
from healthd.memory.servers import Server, remember
from healthd.memory.state import ServerState
from healthd.redact import mask
from healthd.store import Store, StoreError
from healthd.workspace.scope import Scope

FIRST_PAUSE = 0.2
_TURN_SECONDS, _BETWEEN_TURNS = 2.0, 0.01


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
    try:
        state.create()
        if not state.fact("server") or (server.source and not server.obstacle):
            remember(state, server, scope.key)
        yield state.queue
    except OSError as error:
        raise HealthdError("not_queued", f"Nothing was stored: {describe(error)}.") from None


def deliver(
    scope: Scope, server: Server, attempts: int = 3, is_held_back: IsHeldBack | None = None, even_if_empty: bool = False
) -> Delivery:
    """Replay the server's queue. What cannot be delivered stays in it."""
    state, delivery = server.state_in(scope), Delivery()
    is_held_back = is_held_back or functools.partial(is_in_safe_mode, scope.store)
    if not even_if_empty and next_due(state, is_held_back) is None:
        delivery.problem = "safe mode is on" if len(state.queue) else ""
    elif server.obstacle:
        delivery.problem = server.obstacle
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
        try:
            with opened(server.target, state, seconds) as client:
                client.probe()
                replayer = Replayer(state, client)
                try:
                    _replay_in_turns(state, replayer, seconds * 2, is_held_back)
                finally:
                    delivery.delivered += replayer.delivered
        except Outage as outage:
            delivery.steps.append(Step(source, "failed", mask(str(outage))))
            raise
        delivery.steps.append(Step(source, "used"))

    was_emptied = health.last_known(state).cause == "empty"
    try:
        tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Outage),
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
