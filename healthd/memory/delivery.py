"""The fallback chain for memory: the server, reached again with backoff, and then the queue."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from fallbacks.chain import Step
from healthd.errors import HealthdError, describe
from healthd.mcp_client.transport import Outage
from healthd.memory import health
from healthd.memory.client import Client, opened
from healthd.memory.local_copy import LocalCopy
from healthd.memory.replay import Outcome, Replayer, next_due
from healthd.memory.servers import Server
from healthd.memory.state import ServerState
from healthd.redact import mask
from healthd.settings.tables import MemorySettings
from healthd.store import Store, StoreError

if TYPE_CHECKING:
    from tenacity import RetryCallState

ATTEMPTS = 3
_FIRST_PAUSE = 0.2
_SLICE_SECONDS = 2.0


@dataclass
class Delivery(Outcome):
    steps: list[Step] = field(default_factory=list)
    problem: str = ""
    """Why writes still wait, or the server was not reached."""


def is_in_safe_mode(store: Store, workspace: str) -> bool:
    with contextlib.suppress(StoreError):
        return store.registry.of(Path(workspace)).safe_mode
    return False


def deliver(
    store: Store,
    server: Server,
    settings: MemorySettings,
    attempts: int = ATTEMPTS,
    is_held_back: Callable[[str], bool] | None = None,
    *,
    even_if_empty: bool = False,
) -> Delivery:
    """Replay the server's queue. What cannot be delivered stays in it."""
    state, delivery = ServerState(store.home, server.target.key, settings), Delivery()
    is_held_back = is_held_back or (lambda workspace: is_in_safe_mode(store, workspace))
    if not even_if_empty and next_due(state, is_held_back) is None:
        delivery.problem = "safe mode is on" if len(state.queue) else ""
    elif server.obstacle:
        delivery.problem = server.obstacle
    else:
        _reconnect(server, state, settings, attempts, is_held_back, delivery)
    if delivery.problem:
        if not delivery.steps:
            delivery.steps.append(Step("server", "rejected", delivery.problem))
        waiting = len(state.queue)
        delivery.steps.append(Step("queue", "used" if waiting else "nothing", f"{waiting:,} waiting"))
    if delivery.steps:
        state.note(steps=[asdict(step) for step in delivery.steps])
    return delivery


def _reconnect(
    server: Server,
    state: ServerState,
    settings: MemorySettings,
    attempts: int,
    is_held_back: Callable[[str], bool],
    delivery: Delivery,
) -> None:
    import tenacity

    def failed(state: "RetryCallState") -> None:
        assert state.outcome
        source = "server" if state.attempt_number == 1 else "reconnect"
        delivery.steps.append(Step(source, "failed", mask(str(state.outcome.exception()))))

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Outage),
        wait=tenacity.wait_exponential(_FIRST_PAUSE),
        stop=tenacity.stop_after_attempt(attempts) | tenacity.stop_after_delay(settings.timeout),
        after=failed,
        reraise=True,
    )
    before = health.last_known(state)
    try:
        for attempt in retrying:
            with attempt, opened(server.target, state, settings.timeout) as client:
                client.probe()
                _drain(state, client, settings, is_held_back, delivery)
    except Outage as outage:
        delivery.problem = mask(str(outage))
        health.note_outage(state, outage)
    except OSError as error:
        delivery.problem = describe(error)
    else:
        delivery.steps.append(Step("reconnect" if delivery.steps else "server", "used"))
        if before.cause != "empty":
            health.note_well(state, server.target)


def _drain(
    state: ServerState,
    client: Client,
    settings: MemorySettings,
    is_held_back: Callable[[str], bool],
    delivery: Delivery,
) -> None:
    """It waits for another replayer for as long as that one gets on."""
    replayer = Replayer(state, client, LocalCopy(state, client.dialect))
    replayer.outcome = delivery
    head, since = None, time.monotonic()
    while item := next_due(state, is_held_back):
        if item.id != head:
            head, since = item.id, time.monotonic()
        elif time.monotonic() - since > settings.timeout * 2:
            raise TimeoutError(0, "another healthd process is delivering the queue")
        with contextlib.ExitStack() as stack, contextlib.suppress(TimeoutError):
            stack.enter_context(state.delivering(_SLICE_SECONDS))
            if replayer.run(is_held_back, _SLICE_SECONDS):
                return
        time.sleep(0.01)


@contextlib.contextmanager
def queueing(store: Store, server: Server, settings: MemorySettings, workspace: Path) -> Iterator[ServerState]:
    """For putting writes in the server's queue. Raises HealthdError if they are not on disk."""
    state = ServerState(store.home, server.target.key, settings)
    try:
        state.create()
        if not state.fact("server") or (server.source and not server.obstacle):
            state.remember(
                server.name,
                server.target,
                workspace,
                server.fingerprint,
                in_home=server.in_home,
                is_lacking=bool(server.missing),
            )
        yield state
    except OSError as error:
        raise HealthdError("not_queued", f"Nothing was stored: {describe(error)}.") from None
