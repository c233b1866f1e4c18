"""What systemd or launchd says of a service, and how each is told to restart it."""

import os
import re
import time
from enum import Enum, auto
from typing import NamedTuple

from healthd.errors import HealthdError
from healthd.layouts.services import Unit
from healthd.services import control
from healthd.system import clock

_SECONDS = 10
_NOT_LOADED = 113
_EXITED = "1"
_PROPERTIES = (
    "LoadState,ActiveState,SubState,Result,MainPID,NRestarts,Restart,ExecMainCode,"
    "ExecMainStatus,ExecMainStartTimestampMonotonic,ExecMainExitTimestampMonotonic,InactiveExitTimestampMonotonic,"
    "ActiveExitTimestampMonotonic,RestartPreventExitStatus,RuntimeMaxUSec"
)
# What an ordered stop can come to. systemd itself orders one for the others, such as `watchdog` and `oom-kill`.
_RESULTS_OF_A_STOP = ("exit-code", "signal", "core-dump", "timeout")


class Phase(Enum):
    RUNNING = auto()
    CHANGING = auto()
    """The manager is starting or stopping it."""
    RETRYING = auto()
    """It ended, and the manager is about to start it again."""
    FAILED = auto()
    GIVEN_UP = auto()
    STOPPED = auto()
    UNCLEAR = auto()
    """It is down, and may have failed or been stopped."""


class Status(NamedTuple):
    phase: Phase
    pid: int = 0
    restarts: int = 0
    """Those that the manager made by itself."""
    started_at: float = 0.0
    lasted: float | None = None
    """The seconds for which it ran, if it then failed."""
    exit_status: int | None = None
    ending: str = ""
    """How it ended, as in "it exited with status 1"."""
    is_masked: bool = False
    attempt: str = ""
    """Differs after each try to start it."""


class Systemd:
    name = "systemd"

    def __init__(self, unit: Unit) -> None:
        self._unit = unit.file.name
        self._options = [] if unit.is_system else ["--user"]
        self.by_hand = f"{'sudo systemctl' if unit.is_system else 'systemctl --user'} restart {self._unit}"
        self.logs = " ".join(["journalctl", *self._options, "-u", self._unit])

    def status(self, config_status: int | None) -> Status:
        """Raises HealthdError."""
        shown = control.run(*self._command("show", f"--property={_PROPERTIES}"), seconds=_SECONDS)
        said = dict(line.partition("=")[::2] for line in shown.splitlines())
        if "ActiveState" not in said:
            raise HealthdError("service_failed", f"systemd says nothing of {self._unit}.")
        number = {name: int(value) for name, value in said.items() if value.isascii() and value.isdigit()}.get
        began, ended = (number(f"ExecMain{edge}TimestampMonotonic", 0) / 1e6 for edge in ("Start", "Exit"))
        code, result = number("ExecMainStatus", 0), said.get("Result", "success")
        has_exited = said.get("ExecMainCode") == _EXITED
        status = Status(
            Phase.RUNNING,
            pid=number("MainPID", 0),
            restarts=number("NRestarts", 0),
            started_at=began and clock.wall() - (time.monotonic() - began),
            lasted=ended - began if ended > began and result != "success" else None,
            exit_status=code if has_exited else None,
            ending=(f"it exited with status {code}" if has_exited else f"it was killed by signal {code}")
            if code
            else "",
            is_masked=said.get("LoadState") == "masked",
            attempt=said.get("InactiveExitTimestampMonotonic", ""),
        )
        state = said["ActiveState"]
        if state == "failed":
            phase = Phase.STOPPED if status.is_masked else _phase_of_failed(said, status, config_status)
        elif state == "inactive" and said.get("LoadState") in ("bad-setting", "error"):
            phase, status = Phase.UNCLEAR, status._replace(ending="its unit does not load")
        elif state == "activating" and said.get("SubState", "").startswith("auto-restart"):
            phase = Phase.RETRYING
        else:
            phase = {"active": Phase.RUNNING, "inactive": Phase.STOPPED}.get(state, Phase.CHANGING)
        return status._replace(phase=phase)

    def forget_failures(self) -> None:
        """Past its start limit, a unit starts no more until this is done."""
        control.answer(*self._command("reset-failed"), seconds=_SECONDS)

    def restart(self) -> None:
        control.run(*self._command("restart", "--no-block"), seconds=_SECONDS)

    def _command(self, *words: str) -> list[str]:
        return ["systemctl", *self._options, "--no-ask-password", *words, self._unit]


def _phase_of_failed(said: dict[str, str], status: Status, config_status: int | None) -> Phase:
    """A stop that ends badly leaves a unit failed too. Any property may be missing, as in an older systemd."""
    began, ended, tried, left_active = (
        int(value) if (value := said.get(f"{name}TimestampMonotonic", "")).isdecimal() else 0
        for name in ("ExecMainStart", "ExecMainExit", "InactiveExit", "ActiveExit")
    )
    result, would_retry = said.get("Result", "success"), said.get("Restart") in ("always", "on-failure")
    # At the start limit, the unit had begun to start again after its process ended.
    if 0 < ended <= tried or result.startswith("start-limit"):
        return Phase.GIVEN_UP
    may_be_a_stop = ended > 0 and result in _RESULTS_OF_A_STOP
    may_have_run_out = result == "timeout" and said.get("RuntimeMaxUSec", "infinity") != "infinity"
    # In a stop the unit ceases to be active before its process ends. In a crash it is the other way round.
    if may_be_a_stop and 0 < began <= left_active < ended and not may_have_run_out:
        return Phase.STOPPED
    code = status.exit_status
    if code is not None and (code == config_status or str(code) in said.get("RestartPreventExitStatus", "").split()):
        return Phase.FAILED
    # Something kept systemd from starting it again, and that may have been a stop.
    if (may_be_a_stop and (would_retry or result == "timeout")) or (result == "success" and not status.ending):
        return Phase.UNCLEAR
    return Phase.GIVEN_UP if would_retry and status.restarts else Phase.FAILED


class Launchd:
    name = "launchd"

    def __init__(self, unit: Unit) -> None:
        self._target = f"{'system' if unit.is_system else f'gui/{os.getuid()}'}/{unit.file.stem}"
        self.by_hand = f"{'sudo ' * unit.is_system}launchctl kickstart -k {self._target}"
        self.logs = f"launchctl print {self._target}"

    def status(self, config_status: int | None) -> Status:
        """Raises HealthdError. A job that its user stopped is booted out, and so not loaded."""
        shown = control.run("launchctl", "print", self._target, passes=(0, _NOT_LOADED), seconds=_SECONDS)
        # Deeper lines are of its sockets and coalitions, which have a state too.
        said = dict(re.findall(r"(?m)^\t(\w[\w ]*) = (.*)$", shown))
        pid, runs, code = (_leading_number(said.get(name, "")) for name in ("pid", "runs", "last exit code"))
        signal = said.get("last terminating signal")
        ending = f"it was ended by a signal ({signal})" if signal else f"it exited with status {code}" if code else ""
        if pid:
            phase = Phase.RUNNING
        elif code and code == config_status:
            phase = Phase.FAILED
        elif "spawn" in said.get("state", ""):
            phase = Phase.RETRYING
        else:
            phase = Phase.FAILED if ending else Phase.STOPPED
        return Status(phase, pid, max(0, runs - 1), exit_status=code or None, ending=ending)

    def forget_failures(self) -> None:
        """launchd has no start limit."""

    def restart(self) -> None:
        # It may wait out the job's throttle.
        control.run("launchctl", "kickstart", "-k", self._target, seconds=3 * _SECONDS)


def manager_of(unit: Unit) -> Systemd | Launchd:
    return Launchd(unit) if unit.file.suffix == ".plist" else Systemd(unit)


def _leading_number(text: str) -> int:
    return int(found[0]) if (found := re.match(r"[0-9]{1,10}", text)) else 0
