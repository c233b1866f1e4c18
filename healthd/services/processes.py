"""The process of a service, by its id and start time."""

import contextlib
import signal

import psutil

from healthd.layouts.services import Holder
from healthd.probes.processes import Life, owner_of
from healthd.system.platform import PLATFORM
from healthd.system.waiting import wait_until

_LOCK_SLACK_SECONDS = 1


def of_holder(holder: Holder) -> tuple[Life, psutil.Process | None]:
    """The process only if it is surely the one that took the lock, since it may be sent a signal."""
    if holder.is_elsewhere:
        return Life.UNSURE, None
    life = owner_of({"pid": holder.pid, "starttime": holder.start_ticks}, holder.written_at).life
    if life is Life.ALIVE and (process := with_id(int(str(holder.pid)))):
        ticks = PLATFORM.start_ticks(process.pid)
        if ticks is not None and holder.start_ticks is not None:
            return life, process if str(ticks) == str(holder.start_ticks) else None
        return life, process if process.create_time() <= holder.written_at + _LOCK_SLACK_SECONDS else None
    return life, None


def with_id(pid: int) -> psutil.Process | None:
    with contextlib.suppress(psutil.Error):
        if pid > 1 and (process := psutil.Process(pid)).create_time():
            return process
    return None


def identity(process: psutil.Process | None) -> str:
    return f"{process.pid} {PLATFORM.start_ticks(process.pid) or round(process.create_time())}" if process else ""


def is_suspended(process: psutil.Process | None) -> bool:
    with contextlib.suppress(psutil.Error):
        return process is not None and process.status() == psutil.STATUS_STOPPED
    return False


def has_terminal(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.terminal() is not None
    return False


def ports_of(process: psutil.Process) -> set[int]:
    """Those on which it, or a child, listens."""
    with contextlib.suppress(psutil.Error):
        family = [process, *process.children(recursive=True)]
        return {
            one.laddr.port for own in family for one in own.net_connections("tcp") if one.status == psutil.CONN_LISTEN
        }
    return set()


def resume(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        process.send_signal(signal.SIGCONT)


def end(process: psutil.Process, grace: float) -> None:
    """A manager would wait minutes for one that hangs. psutil signals no later process with the same id."""
    with contextlib.suppress(psutil.Error):
        process.terminate()
        resume(process)
        if not wait_until(lambda: _is_gone(process), grace, 0.05):
            process.kill()
            wait_until(lambda: _is_gone(process), grace, 0.05)


def _is_gone(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1)
    return True
