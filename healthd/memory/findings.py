"""What the memory check reports."""

import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from healthd.errors import HealthdError
from healthd.memory import health
from healthd.memory.backlog import tally
from healthd.memory.health import Health
from healthd.memory.known_servers import advice_on_moving, worth_checking
from healthd.memory.models.graph import lines_of
from healthd.memory.profiles import profile_problems
from healthd.memory.servers import Server
from healthd.memory.state import ServerState
from healthd.memory.target import Target
from healthd.model.codes import memory as codes
from healthd.model.finding import Finding, FindingWith
from healthd.probes.files import read_state
from healthd.redact import mask_command, mask_url
from healthd.system.deadline import Attempt
from healthd.workspace.scope import Memo, Scope

_FRESH_INTERVALS = 15
_MOST_SKIPPED_INTERVALS = 5


@dataclass(frozen=True)
class Evidence:
    server: Server
    is_backing_off: bool = False
    """This process has found the server down more than once, and so leaves it alone for a while."""


@dataclass
class _Backoff:
    witness: str
    failures: int = 0
    until: float = 0


_BACKOFFS = Memo[dict[str, _Backoff]](dict)


def findings_of(scope: Scope, interval: float, seconds: float) -> list[Finding]:
    servers = worth_checking(scope)
    attempts = [Attempt(functools.partial(_of_server, scope, one, servers, interval, seconds)) for one in servers]
    found = [Finding(codes.BAD_PROFILE, why, path) for path, why in profile_problems().items()]
    return found + [finding for attempt in attempts for finding in attempt.result(seconds * 2)]


def age(since: float) -> str:
    seconds = max(0, time.time() - since)
    size, unit = next((size, unit) for size, unit in _UNITS if seconds >= 2 * size or size == 1)
    return f"{int(seconds // size)} {unit}"


_UNITS = ((86400, "days"), (3600, "hours"), (60, "minutes"), (1, "s"))


def _of_server(scope: Scope, server: Server, servers: list[Server], interval: float, seconds: float) -> list[Finding]:
    state = ServerState(scope.store.home, server.target.key)
    try:
        trouble = list(_connectivity(scope, server, interval, seconds))
    except HealthdError as error:
        trouble = [Finding(codes.UNCHECKED, f"{_called(server)} was not checked. {error}", server.source)]
    return [*trouble, *_queue(scope, server, state, advice_on_moving(server, servers), is_down=bool(trouble))]


def _connectivity(scope: Scope, server: Server, interval: float, seconds: float) -> Iterator[Finding]:
    name, target = _called(server), server.open_target if server.obstacle else server.target
    code = codes.UNCHECKED if server.is_trusted else codes.UNTRUSTED
    what = f" ({mask_url(server.entry.url) or mask_command(server.entry.command)})" if server.entry else ""
    if target is None:
        yield Finding(code, f"{name}{what} was not checked: {server.obstacle}.", server.source)
        return
    found, failures = _health(scope, target, interval, seconds)
    if not found.problem:
        return
    # An agent may sign in by itself, with tokens that healthd does not have.
    lacks_credentials = server.obstacle or not target.headers or (server.entry and server.entry.sign_in)
    if found.cause == "environment" or (target.url and lacks_credentials and found.refused_with):
        yield Finding(code, f"{name} could not be checked: {found.problem}.", server.source)
    elif found.cause == "empty":
        yield Finding(codes.EMPTIED, f"{name} answers, but {found.problem}.", server.source)
    else:
        message = f"{name} is down: {found.problem}. That was first seen at {_clock(found.since)}."
        advice = _advice_on(target.file_of(ServerState(scope.store.home, target.key).dialect(target).profile))
        yield FindingWith(
            codes.UNREACHABLE, message, server.source, advice=advice, evidence=Evidence(server, failures > 1)
        )


def _health(scope: Scope, target: Target, interval: float, seconds: float) -> tuple[Health, int]:
    """A daemon starts a broken server less and less often. A command starts it each time."""
    state = ServerState(scope.store.home, target.key)
    backoffs = _BACKOFFS[scope]
    known, backoff = health.last_known(state), backoffs.get(target.key)
    is_unchanged = backoff and known.problem and backoff.witness == health.full_witness(state, target)
    if backoff and is_unchanged and not target.url and time.monotonic() < backoff.until:
        return known, backoff.failures + 1
    timeout = scope.settings.memory.timeout
    fresh_for = interval * _FRESH_INTERVALS
    found = health.examine(state, target, min(timeout, seconds * 0.3), min(timeout * 1.5, seconds * 0.6), fresh_for)
    if not found.problem:
        backoffs.pop(target.key, None)
        return found, 0
    failures = (backoff.failures if backoff else 0) + 1
    pause = interval * (min(2 ** (failures - 1), _MOST_SKIPPED_INTERVALS) - 0.5)
    backoffs[target.key] = _Backoff(health.full_witness(state, target), failures, time.monotonic() + pause)
    return found, failures


def _queue(scope: Scope, server: Server, state: ServerState, advice: str, *, is_down: bool) -> Iterator[Finding]:
    counts, name = tally(scope.store.home, state.key), f"the memory server `{server.name}`"
    if counts.since is not None:
        message = f"{_writes(counts.queued)} queued for {name}; the oldest has waited {age(counts.since)}."
        can_be_sent = not (is_down or server.obstacle or scope.switches.safe_mode)
        evidence = Evidence(server) if can_be_sent else None
        yield FindingWith(codes.BACKLOG, message, server.source, advice=advice * is_down, evidence=evidence)
    if counts.is_newer:
        message = f"The queue for {name} was written by a newer healthd."
        yield Finding(codes.QUEUE_FULL, message, server.source, advice="Upgrade this healthd.")
    elif counts.queued and counts.fullness(scope.settings.memory) > 0.999:
        yield Finding(codes.QUEUE_FULL, f"The queue for {name} is full.", server.source)
    if counts.held:
        yield Finding(codes.HELD, f"{_writes(counts.held)} held back from {name}.", server.source)
    if counts.flagged:
        yield Finding(codes.FLAGGED, f"{_writes(counts.flagged)} unconfirmed or stored twice in {name}.", server.source)


def _advice_on(file: Path | None) -> str:
    is_damaged = file is not None and any(record is None for _, record in lines_of(read_state(file).data))
    return f"Its file {file} is damaged. `healthd memory rebuild` shows what can be saved." if is_damaged else ""


def _called(server: Server) -> str:
    return f"The memory server `{server.name}`"


def _writes(number: int) -> str:
    return "1 write is" if number == 1 else f"{number:,} writes are"


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
