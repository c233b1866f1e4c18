"""Restart a service: one process at a time, only while it is still down, and never in a loop."""

import time

from healthd.errors import HealthdError
from healthd.layouts.services import Service
from healthd.model import FindingWith, Proposal, Result, sha_of
from healthd.model.codes.services import AREA, REMEDY, TIME_LIMIT
from healthd.redact import mask_command
from healthd.services import processes, record
from healthd.services.command import Command
from healthd.services.findings import capital, finding_of
from healthd.services.health import DOWN, Health, Seen, examine
from healthd.services.listing import services_of
from healthd.services.managers import manager_of
from healthd.services.record import MOST_RESTARTS
from healthd.system import clock
from healthd.system.locks import locked
from healthd.workspace.scope import Scope

_WORTH_WAITING = 10.0
_LONGEST_GRACE = 10.0
_FIRST_LOOK, _SLOWEST_LOOK = 0.05, 1.0


def proposal_for(scope: Scope, service: Service, *, is_after_repair: bool) -> Proposal:
    """In a pause, or past the cap, it is not recommended, so that only a person who names it gets it.

    A repair of its config earns one start whatever came before. The breaker bounds those.
    """
    known, own = record.read(scope.store, service.key), scope.settings.checks.get(AREA)
    seconds = (own and own.timeout) or TIME_LIMIT
    pause = 0.0 if is_after_repair else known.next_restart - clock.wall()
    is_due = is_after_repair or (pause <= _WORTH_WAITING and not known.is_capped)
    restart = _Restart(scope, service, seconds, known.last_restart, known.next_restart if is_due and pause > 0 else 0)
    if service.has_command:
        summary = f"Restart {service.title} with `{mask_command(service.restart)}`."
    elif service.unit:
        summary = f"Restart {service.title} through {manager_of(service.unit).name}."
    else:
        summary = f"Let {service.title} go on, with SIGCONT."
    return Proposal(
        REMEDY,
        summary,
        "It should then answer again. A restart ends a process that hangs, loses its work, and has no undo.",
        run=restart.run,
        why_ask="" if is_after_repair else "it starts a program, and may end one",
        # Unlike `why_ask`, no setting answers this.
        why_untrusted="" if is_due else "it has restarted this service too lately, or too often",
        recommended=is_due,
    )


class _Restart:
    def __init__(self, scope: Scope, service: Service, seconds: float, last_restart: float, not_before: float) -> None:
        self._scope, self._service, self._seconds = scope, service, seconds
        self._last_restart, self._not_before = last_restart, not_before
        self._name = capital(service.title)

    def run(self) -> Result:
        time.sleep(min(max(0.0, self._not_before - clock.wall()), _WORTH_WAITING))
        lock = self._scope.store.home / "locks" / f"service-{sha_of(ascii(self._service.key).encode())[:16]}"
        try:
            with locked(lock, wait=0):
                return self._if_still_down()
        except TimeoutError:
            return Result(f"Another healthd process is restarting {self._service.title}.", failed=True)

    def _if_still_down(self) -> Result:
        service, seen = self._look()
        if seen.health is Health.WELL:
            return Result(f"{self._name} answers again, so it was not restarted.")
        is_as_shown = (service.restart, service.unit) == (self._service.restart, self._service.unit)
        is_restartable = isinstance(finding_of(self._scope, service, seen), FindingWith)
        if not is_as_shown or not is_restartable or seen.record.last_restart != self._last_restart:
            return Result(f"{self._name} has changed since it was checked, so it was not restarted.", failed=True)
        # First, so that a restart that cannot be counted is not made.
        with record.changing(self._scope.store, service.key) as known:
            known.restarts = [*known.recent_restarts[1 - MOST_RESTARTS :], clock.wall()]
            known.is_awaited, known.may_be_starting, known.waiting_since = True, True, 0
        try:
            return self._await(self._restart(service, seen))
        except (HealthdError, OSError):
            with record.changing(self._scope.store, service.key) as known:
                known.may_be_starting = False
            raise

    def _look(self) -> tuple[Service, Seen]:
        """Its lock, its unit and its trust are read anew."""
        listed = (one for one in services_of(self._scope) if one.key == self._service.key)
        if (service := next(listed, None)) is None:
            raise HealthdError("service_failed", f"{self._name} is no longer among the services.")
        return service, examine(self._scope, service, self._seconds)

    def _restart(self, service: Service, seen: Seen) -> Command | None:
        manager = manager_of(service.unit) if service.unit and seen.status else None
        if seen.process and not manager and not service.has_command:
            processes.resume(seen.process)
            return None
        if seen.process:
            processes.end(seen.process, min(_LONGEST_GRACE, self._seconds / 4))
        if manager:
            manager.forget_failures()
        if service.has_command:
            return Command(self._scope.store, service)
        assert manager
        try:
            manager.restart()
        except HealthdError as error:
            # A user may not restart a system unit, but its manager does so by itself once the process has ended.
            if not seen.process or self._look()[1].health is not Health.IN_BETWEEN:
                raise HealthdError(error.code, f"{error} Run `{manager.by_hand}`.") from None
        return None

    def _await(self, command: Command | None) -> Result:
        """A command that still runs once the service answers is the service itself, and is left running."""
        began, pause, done = time.monotonic(), _FIRST_LOOK, f"Restarted {self._service.title}"
        while True:
            time.sleep(pause)
            pause, is_running = min(2 * pause, _SLOWEST_LOOK), command is not None and command.status is None
            seen = self._look()[1]
            if seen.health is Health.WELL:
                return Result(f"{done}, and it answers.")
            if command and command.status:
                said = f" It said: {command.last_line}" if command.last_line else ""
                raise HealthdError("service_failed", f"Its `restart` command ended with status {command.status}.{said}")
            has_failed = not is_running and seen.status is not None and seen.health in (*DOWN, Health.STOPPED)
            if has_failed or time.monotonic() - began > (self._seconds if is_running else self._seconds / 2):
                break
        if seen.health is Health.IN_BETWEEN:
            return Result(f"{done}, and it {seen.clause}.")
        if command and is_running:
            command.kill()
            raise HealthdError("service_failed", f"Its `restart` command was ended after {self._seconds:g} s.")
        return Result(f"{done}, but it {seen.clause}.", failed=True)
