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
    "LoadState,ActiveState,SubState,UnitFileState,Result,MainPID,NRestarts,Restart,ExecMainCode,"
    "ExecMainStatus,ExecMainStartTimestampMonotonic,ExecMainExitTimestampMonotonic,InactiveExitTimestampMonotonic"
)


class Phase(Enum):
    RUNNING = auto()
    CHANGING = auto()
    """The manager is starting or stopping it."""
    RETRYING = auto()
    """It ended, and the manager is about to start it again."""
    FAILED = auto()
    GIVEN_UP = auto()
    STOPPED = auto()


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
        )
        state = said["ActiveState"]
        if state == "failed":
            # At the start limit, the unit had begun to start again after its process ended.
            was_retried = 0 < ended <= number("InactiveExitTimestampMonotonic", 0) / 1e6
            if status.is_masked or said.get("UnitFileState") == "disabled":
                phase = Phase.STOPPED
            elif has_exited and code == config_status and not was_retried:
                phase = Phase.FAILED
            elif result == "start-limit-hit" or was_retried:
                phase = Phase.GIVEN_UP
            else:
                # It would have been started again, had the failure not come in a stop that somebody asked for.
                is_asked_for = result == "timeout" or said.get("Restart") in ("always", "on-failure")
                phase = Phase.STOPPED if is_asked_for and result != "resources" else Phase.FAILED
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
