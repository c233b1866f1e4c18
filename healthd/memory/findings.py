"""What the memory check reports."""

import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from healthd.errors import HealthdError
from healthd.memory import advice, health, stranded
from healthd.memory.backlog import tally
from healthd.memory.health import Health
from healthd.memory.models.graph import records_in
from healthd.memory.profiles import profile_problems
from healthd.memory.servers import NOT_TRUSTED, Server, worth_checking
from healthd.memory.state import ServerState
from healthd.memory.target import Target
from healthd.model import Finding, FindingWith
from healthd.model.codes import memory as codes
from healthd.system import clock
from healthd.system.deadline import Attempt
from healthd.system.waiting import backoff
from healthd.workspace.scope import Memo, Scope

_FRESH_INTERVALS = 15
_LONGEST_PAUSE_INTERVALS = 5
_UNITS = ((86400, "days"), (3600, "hours"), (60, "minutes"), (1, "s"))


@dataclass(frozen=True)
class Evidence:
    server: Server
    is_backing_off: bool = False
    """This process has found the server down more than once, and so leaves it alone for a while."""


class _Pause(NamedTuple):
    """A server that keeps failing is not started again before `until`, unless its command or files change."""

    inputs: str
    failures: int
    until: float


_PAUSES = Memo[dict[str, _Pause]](dict)


def findings_of(scope: Scope, interval: float, seconds: float) -> list[Finding]:
    stranded.hand_over(scope)
    servers = worth_checking(scope)
    attempts = [Attempt(functools.partial(_of_server, scope, one, servers, interval, seconds)) for one in servers]
    found = [Finding(codes.BAD_PROFILE, why, path) for path, why in profile_problems().items()]
    return found + [finding for attempt in attempts for finding in attempt.result(seconds * 2)]


def _of_server(scope: Scope, server: Server, servers: list[Server], interval: float, seconds: float) -> list[Finding]:
    moving = advice.on_moving(server, servers)
    try:
        trouble = list(_connectivity(scope, server, moving or advice.ON_A_LOST_ENTRY, interval, seconds))
        caveats = [] if trouble else list(_caveats(scope, server))
    except HealthdError as error:
        message, fix = f"{_called(server)} was not checked. {error}", "Correct the profile, or its name in the entry."
        trouble, caveats = [Finding(codes.UNCHECKED, message, server.source, advice=fix)], []
    return [*trouble, *caveats, *_queue(scope, server, moving, is_down=bool(trouble))]


def _caveats(scope: Scope, server: Server) -> Iterator[Finding]:
    """It was not found down, but it has passed no real read as its entry describes it."""
    name, target = _called(server), server.open_target if server.obstacle else server.target
    if target and not target.may_send_unasked("probe"):
        if server.source:
            message = f"{name} was not checked: its probe is a {target.requests['probe'].verb}, and {NOT_TRUSTED}."
            yield Finding(codes.UNTRUSTED, message, server.source)
    elif target and target.requests and server.obstacle and server.source:
        message = f"{name} was checked only without its variables, and gets no write: {server.obstacle}."
        yield Finding(codes.UNTRUSTED, message, server.source)
    elif target and (lack := health.lack_in(ServerState(scope.store.home, target.key), target)):
        message = f"{name} answers, but {lack}."
        yield Finding(codes.UNSUPPORTED, message, server.source, advice=advice.on_adding(server))


def _connectivity(scope: Scope, server: Server, if_lost: str, interval: float, seconds: float) -> Iterator[Finding]:
    """`if_lost` is the advice for a server to which no entry leads any more."""
    name, target = _called(server), server.open_target if server.obstacle else server.target
    code = codes.UNCHECKED if server.is_trusted else codes.UNTRUSTED
    if target is None:
        what = f" ({server.address})" if server.entry else ""
        message = f"{name}{what} was not checked: {server.obstacle}."
        yield Finding(code, message, server.source, advice="" if server.source else if_lost)
        return
    if not target.may_send_unasked("probe"):
        return
    state = ServerState(scope.store.home, target.key)
    found, failures = _health(scope, state, target, interval, seconds)
    if not found.problem:
        return
    # An agent may sign in by itself, with tokens that healthd does not have.
    lacks_credentials = server.obstacle or not target.headers or (server.entry and server.entry.sign_in)
    if found.cause == "environment" or (target.url and lacks_credentials and found.refused_with):
        # Trust would not help where there is no secret to hold back.
        wants_sign_in = found.refused_with and not server.obstacle
        code, fix = (codes.UNCHECKED, advice.on_signing_in(server)) if wants_sign_in else (code, "")
        yield Finding(code, f"{name} could not be checked: {found.problem}.", server.source, advice=fix)
    elif found.cause == "unsupported":
        message = f"healthd cannot speak to the memory server `{server.name}`: {found.problem}."
        fix = advice.on_speaking_to(server) or if_lost
        yield Finding(codes.UNSUPPORTED, message, server.source, advice=fix)
    elif found.cause == "empty":
        fix = advice.on_an_empty_server(scope, server)
        yield Finding(codes.EMPTIED, f"{name} answers, but {found.problem}.", server.source, advice=fix)
    else:
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(found.since))
        message = f"{name} is down: {found.problem}. That was first seen at {since}."
        fix = advice.on_credentials(server) if found.refused_with else advice.on_an_outage(server)
        if (file := state.data_file(target)) and None in records_in(file):
            fix = advice.on_a_damaged_file(scope, server, file)
        evidence = Evidence(server, is_backing_off=failures > 1)
        yield FindingWith(codes.UNREACHABLE, message, server.source, advice=fix, evidence=evidence)


def _health(scope: Scope, state: ServerState, target: Target, interval: float, seconds: float) -> tuple[Health, int]:
    """With the number of failures in a row. A daemon starts a broken server less and less often."""
    pauses, known = _PAUSES[scope], health.last_known(state)
    pause = pauses.get(target.key)
    is_unchanged = pause and known.problem and pause.inputs == health.inputs_digest(state, target)
    failures = pause.failures + 1 if pause else 1
    if pause and is_unchanged and not target.url and clock.now() < pause.until:
        return known, failures
    timeout, fresh_for = scope.settings.memory.timeout, interval * _FRESH_INTERVALS
    found = health.examine(state, target, min(timeout, seconds * 0.3), min(timeout * 1.5, seconds * 0.6), fresh_for)
    if not found.problem:
        pauses.pop(target.key, None)
        return found, 0
    # It ends half an interval early, so that the run which is then due does not just miss it.
    wait = backoff(failures, interval, interval * _LONGEST_PAUSE_INTERVALS) - interval / 2
    pauses[target.key] = _Pause(health.inputs_digest(state, target), failures, clock.now() + wait)
    return found, failures


def _queue(scope: Scope, server: Server, moving: str, *, is_down: bool) -> Iterator[Finding]:
    counts, name = tally(scope.store.home, server.target.key), f"the memory server `{server.name}`"
    if counts.since is not None:
        message = f"{_writes(counts.queued)} queued for {name}; the oldest has waited {_age(counts.since)}."
        can_be_sent = not (is_down or server.obstacle or server.lacks_add or scope.switches.safe_mode)
        evidence = Evidence(server) if can_be_sent else None
        fix = moving * is_down or advice.on_a_backlog(scope, server, is_down=is_down)
        if can_be_sent and (why := health.last_failure(server.state_in(scope))):
            message += f" The last try failed: {why}."
            fix = moving or advice.on_a_failed_delivery(scope, server)
        yield FindingWith(codes.BACKLOG, message, server.source, advice=fix, evidence=evidence)
    if counts.is_newer:
        message = f"The queue for {name} was written by a newer healthd."
        yield Finding(codes.QUEUE_FULL, message, server.source, advice="Upgrade this healthd.")
    elif counts.queued and counts.fullness(scope.settings.memory) > 0.999:
        yield Finding(codes.QUEUE_FULL, f"The queue for {name} is full.", server.source)
    if counts.held:
        yield Finding(codes.HELD, f"{_writes(counts.held)} held back from {name}.", server.source)
    if counts.flagged:
        yield Finding(codes.FLAGGED, f"{_writes(counts.flagged)} unconfirmed or stored twice in {name}.", server.source)


def _called(server: Server) -> str:
    return f"The memory server `{server.name}`"


def _writes(number: int) -> str:
    return "1 write is" if number == 1 else f"{number:,} writes are"


def _age(since: float) -> str:
    seconds = max(0, time.time() - since)
    size, unit = next((size, unit) for size, unit in _UNITS if seconds >= 2 * size or size == 1)
    return f"{int(seconds // size)} {unit}"
