"""How a service is, from its manager, its lock and its answer."""

import copy
import math
import os
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import psutil

from healthd.errors import HealthdError
from healthd.layouts.services import Service
from healthd.mcp_client.transport import is_loopback
from healthd.probes.files import modified_ns
from healthd.probes.processes import Life
from healthd.services import probe, processes, record
from healthd.services.configs import Configs
from healthd.services.managers import Phase, Status, manager_of
from healthd.services.probe import Answer, Reply
from healthd.services.record import MOST_RESTARTS, Record
from healthd.system import clock
from healthd.workspace.scope import Scope

LOOP_SECONDS = 300.0
_LONGEST_START = 300.0
_LONGEST_WAIT = 600.0
_LONGEST_ANSWER = 5.0
_SHORT_LIFE = 60.0


class Health(Enum):
    WELL = auto()
    IN_BETWEEN = auto()
    UNCLEAR = auto()
    STOPPED = auto()
    DEAD = auto()
    HUNG = auto()
    LOOPING = auto()
    """Its manager goes on restarting it."""
    GIVEN_UP = auto()


DOWN = (Health.DEAD, Health.HUNG, Health.GIVEN_UP)


class Seen(NamedTuple):
    health: Health
    clause: str
    """Follows the service's name."""
    record: Record
    process: psutil.Process | None
    status: Status | None
    """Set if a manager is in charge of it."""
    refused_at: float
    """Set if it would not start with its config: when it tried."""


def examine(scope: Scope, service: Service, seconds: float) -> Seen:
    """`seconds` is the time limit of the whole check. It brings the service's record up to date."""
    before = record.read(scope.store, service.key)
    seen = _Examination(scope, service, copy.deepcopy(before), min(_LONGEST_ANSWER, seconds / 4)).run()
    record.save_changes(scope.store, service.key, before, seen.record)
    return seen


class _Examination:
    def __init__(self, scope: Scope, service: Service, known: Record, seconds: float) -> None:
        self._scope, self._service, self._record, self._seconds = scope, service, known, seconds
        self._now = clock.wall()
        self._life: Life | None = None
        self._process: psutil.Process | None = None
        if service.holder:
            self._life, self._process = processes.of_holder(service.holder)
        self._status: Status | None = None
        self._silence = ""
        self._refused_at = 0.0
        self._stamp = modified_ns(service.start_stamp) / 1e9 if service.start_stamp else 0.0

    def run(self) -> Seen:
        service, known = self._service, self._record
        if not service.is_trusted and not is_loopback(service.url):
            clause = "is on another machine, which healthd does not contact until you run `healthd trust`"
            return Seen(Health.UNCLEAR, clause, known, None, None, 0)
        # The process that served last time has not been restarted, so its manager has nothing to add.
        is_same = self._process is not None and processes.identity(self._process) == known.served_by
        answer = self._ask() if is_same else None
        if service.unit and not (answer and answer.reply is Reply.WELL):
            self._ask_manager()
        if service.restart and service.start_stamp and not self._status:
            self._follow_config()
        health, clause = self._by_manager() or self._by_answer(answer)
        self._remember(health)
        return Seen(health, clause, known, self._process, self._status, self._refused_at)

    def _ask_manager(self) -> None:
        assert self._service.unit
        try:
            status = manager_of(self._service.unit).status(self._service.config_status)
        except HealthdError as error:
            self._silence = str(error).rstrip(".")
            return
        # Somebody may run it by hand, beside its unit, which then says nothing of it.
        known, holder = self._record, self._service.holder
        is_the_same = holder is None or known.served_by.startswith(f"{holder.pid} ")
        # A failure of the unit from before that is no news either.
        standing = f"{status.phase.name} {status.restarts} {status.exit_status} {status.attempt}"
        is_idle = status.phase is Phase.STOPPED or standing == known.idle_unit
        ran_by_hand = known.ran_by_hand and is_the_same and is_idle
        known.ran_by_hand = not status.pid and (self._life is Life.ALIVE or ran_by_hand)
        known.idle_unit = standing if known.ran_by_hand else ""
        if not known.ran_by_hand:
            self._status, self._process = status, self._process or processes.with_id(status.pid)
            self._count_restarts(status)

    def _count_restarts(self, status: Status) -> None:
        known = self._record
        if status.restarts != known.managers_count:
            started_at = status.started_at or (self._process.create_time() if self._process else self._now)
            new = 0 if known.managers_count is None else status.restarts - known.managers_count
            # Of those that were not watched, only the last one's time is known.
            count = new if started_at - known.counted_at < LOOP_SECONDS else min(new, 1)
            known.failures += [started_at] * min(count, MOST_RESTARTS)
            known.managers_count, known.counted_at = status.restarts, started_at

    def _by_manager(self) -> tuple[Health, str] | None:
        status, unit = self._status, self._service.unit
        if status is None or unit is None or status.phase is Phase.RUNNING:
            return None
        manager, ending = manager_of(unit).name, f": {status.ending}" if status.ending else ""
        if status.phase is Phase.STOPPED:
            return Health.STOPPED, "was stopped"
        if status.phase is Phase.UNCLEAR:
            return Health.UNCLEAR, f"is not running, and {manager} does not show whether it was stopped{ending}"
        if status.phase is Phase.CHANGING:
            return Health.IN_BETWEEN, f"is being started or stopped by {manager}"
        if status.phase is Phase.RETRYING:
            is_short = status.lasted is not None and status.lasted < _SHORT_LIFE
            if is_short and status.restarts > 1 and not self._served_lately():
                return Health.LOOPING, f"keeps failing, and {manager} keeps restarting it{ending}"
            return Health.IN_BETWEEN, f"has ended, and {manager} is about to restart it{ending}"
        if status.exit_status is not None and status.exit_status == self._service.config_status:
            self._refused_at = status.started_at or max(self._record.down_since or self._now, self._record.last_restart)
        if status.phase is Phase.GIVEN_UP:
            return Health.GIVEN_UP, f"failed so often that {manager} has given up restarting it{ending}"
        return Health.DEAD, f"is not running{ending}"

    def _served_lately(self) -> bool:
        """One crash of a process that was seen serving is no loop, however high the manager's count has grown."""
        return not self._record.down_since and bool(self._record.served_by) and len(self._record.failures) < 2

    def _by_answer(self, answer: Answer | None) -> tuple[Health, str]:
        service, known = self._service, self._record
        if answer is None:
            answer = self._ask()
        if answer.reply is Reply.WELL:
            return Health.WELL, ""
        if answer.reply is Reply.UNCLEAR:
            return Health.UNCLEAR, answer.clause
        if answer.reply is Reply.IN_BETWEEN:
            if self._now - (known.waiting_since or self._now) < _LONGEST_WAIT:
                return Health.IN_BETWEEN, answer.clause
            return Health.HUNG, f"{answer.clause}, as it has said for over {_LONGEST_WAIT / 60:g} minutes"
        if self._process:
            return self._of_process(self._process, answer)
        if self._status or self._life in (Life.ALIVE, Life.UNSURE):
            return Health.UNCLEAR, "does not answer here, and may run where healthd cannot see it, as in a container"
        if answer.reply is not Reply.REFUSED:
            return Health.HUNG, answer.clause
        if self._silence and not service.restart:
            return (
                Health.UNCLEAR,
                f"does not answer, and its manager cannot say whether it was stopped: {self._silence}",
            )
        if self._life is Life.GONE:
            return Health.DEAD, "is not running, and did not end cleanly"
        if service.lock and known.served_by and not known.is_awaited and not self._refused_at:
            return Health.STOPPED, "was stopped"
        return Health.DEAD, answer.clause

    def _of_process(self, process: psutil.Process, answer: Answer) -> tuple[Health, str]:
        if processes.is_suspended(process):
            return Health.HUNG, f"is suspended (process {process.pid}), and does not answer"
        is_new = processes.identity(process) != self._record.served_by
        if is_new and self._now - process.create_time() < _LONGEST_START:
            return Health.IN_BETWEEN, "is starting"
        if answer.reply is not Reply.REFUSED:
            return Health.HUNG, answer.clause
        port = urlsplit(self._service.url).port
        if is_new and not self._service.holder and processes.ports_of(process) - {port}:
            return Health.UNCLEAR, f"runs, but listens on another port than {port}"
        return Health.HUNG, f"runs (process {process.pid}), but does not listen on port {port}"

    def _ask(self) -> Answer:
        service = self._service
        url, answer = service.url, probe.ask(service.url, self._seconds)
        if answer.reply is Reply.GARBLED and service.lock and url.startswith("http:"):
            # Its config may have turned TLS on.
            url = url.replace("http:", "https:", 1)
            secure = probe.ask(url, self._seconds)
            answer = answer if secure.reply is Reply.UNCLEAR else secure
        if answer.reply is Reply.WELL and service.startup_path:
            startup = probe.ask(urljoin(url, service.startup_path), self._seconds)
            return startup if startup.reply is Reply.IN_BETWEEN else answer
        return answer

    def _follow_config(self) -> None:
        """With no manager, nobody keeps its exit status. A start while its config was refused tells the same.

        Such a start needs no consent to be made good, so one that may have come earlier does not count.
        """
        configs, known, stamp = Configs(self._scope, self._service), self._record, self._stamp
        refused, changed_at = configs.refused(), configs.changed_at()
        since = known.refused[0] if len(known.refused) == 1 else math.inf
        if since < stamp <= configs.repaired_at():
            known.refused_start = stamp
        if not (refused and os.path.isfile(refused)):
            # Nothing says when a file went.
            since = math.inf
        elif 0 < known.config_changed < changed_at:
            since = changed_at
        elif since == math.inf or changed_at != known.config_changed:
            # No edit did it, but perhaps an upgrade, at a time that is not known.
            since = self._now
        known.refused, known.config_changed = [since] if since < math.inf else [], changed_at
        if since < stamp:
            known.refused_start = stamp
        if not self._service.holder and stamp == known.refused_start != known.good_start:
            self._refused_at = stamp

    def _remember(self, health: Health) -> None:
        known, now = self._record, self._now
        if health in (Health.WELL, Health.STOPPED):
            known.good_start = self._stamp
        if health is Health.WELL:
            if known.down_since and known.url and not known.is_awaited and not self._service.unit:
                known.failures.append(now)
            known.url, known.served_by = self._service.url, processes.identity(self._process)
            known.down_since, known.is_awaited, known.may_be_starting = 0, False, False
        elif health in (*DOWN, Health.LOOPING):
            known.down_since = known.down_since or now
        elif health is Health.STOPPED:
            known.down_since, known.may_be_starting, known.failures = 0, False, []
        if self._process and health is Health.IN_BETWEEN:
            known.may_be_starting = False
        if health is Health.IN_BETWEEN:
            known.waiting_since = known.waiting_since or now
        elif health is not Health.HUNG:
            known.waiting_since = 0
        known.failures = [at for at in known.failures if abs(now - at) < LOOP_SECONDS]
