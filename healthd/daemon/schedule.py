"""The periodic side. A job only marks work as due."""

import datetime
import functools
import time
from collections.abc import Callable, Hashable, Mapping

from apscheduler.executors.debug import DebugExecutor
from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

_CLOCK_JUMP_SECONDS = 5


class Schedule:
    def __init__(self) -> None:
        # This executor runs a job on the scheduler's own thread. A late job, as after a suspend, still runs.
        self._scheduler = BackgroundScheduler(
            executors={"default": DebugExecutor()},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
            timezone=datetime.UTC,
        )
        self._scheduler.start()
        self._jobs: dict[Hashable, list[Job]] = {}
        self._clock_offset = time.time() - time.monotonic()

    def set(self, owner: Hashable, work_by_interval: Mapping[float, Callable[[], None]]) -> None:
        """Replace all of `owner`'s jobs."""
        for job in self._jobs.pop(owner, ()):
            job.remove()
        add = functools.partial(self._scheduler.add_job, name="due")
        if work_by_interval:
            self._jobs[owner] = [add(work, _Every(seconds)) for seconds, work in work_by_interval.items()]

    def follow_clock(self) -> None:
        """The scheduler runs on the wall clock, so after a jump back every job would wait that much longer."""
        was, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        if (jump := was - self._clock_offset) > _CLOCK_JUMP_SECONDS:
            self.bring_forward(jump)

    def bring_forward(self, seconds: float) -> None:
        for job in self._scheduler.get_jobs():
            job.modify(next_run_time=job.next_run_time - datetime.timedelta(seconds=seconds))

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)


class _Every(BaseTrigger):  # type: ignore[misc]
    """Counts from now. IntervalTrigger lists every run that a long suspend or a clock jump missed, one by one."""

    def __init__(self, seconds: float) -> None:
        self._interval = datetime.timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: object, now: datetime.datetime) -> datetime.datetime:
        return now + self._interval
