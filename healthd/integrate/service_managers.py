"""systemd and launchd: where each keeps a user's service, and how it is started and stopped."""

import contextlib
import os
import pwd
import subprocess
from pathlib import Path
from typing import Protocol

from healthd.errors import HealthdError, describe
from healthd.integrate import service_files as files
from healthd.model.file_state import FileState, Kind
from healthd.probes.access import name_of
from healthd.system import places
from healthd.system.platform import PLATFORM

_PATIENCE_SECONDS = 330
_IN_USE = {"active", "activating", "reloading", "enabled", "enabled-runtime"}


class Manager(Protocol):
    name: str
    file: Path
    links: dict[Path, str]
    """Symlinks that make it start at login."""
    logs: str

    def content(self) -> FileState: ...
    def silence(self) -> str:
        """Why the manager itself cannot be asked. Empty if it can."""

    def system_unit(self) -> str:
        """A service of the whole system that runs this user's daemon, or will at boot. Empty if there is none."""

    def is_active(self) -> bool: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def forget(self) -> None: ...
    def lingers(self) -> bool | None:
        """Whether the service runs while its user is logged out. None where that cannot be chosen."""


def this_systems_manager() -> Manager:
    return Launchd() if PLATFORM.service_manager == Launchd.name else Systemd()


class Systemd:
    name = "systemd"
    logs = "`journalctl --user -u healthd`"

    def __init__(self) -> None:
        folder = Path(places.user_settings_file()).parents[1] / "systemd/user"
        self.file = folder / files.UNIT
        self.links = {folder / "default.target.wants" / files.UNIT: str(self.file)}

    def content(self) -> FileState:
        return FileState(Kind.FILE, files.systemd_unit(files.daemon_command(), files.daemon_environment()))

    def silence(self) -> str:
        return _failure("systemctl", "--user", "show-environment")

    def system_unit(self) -> str:
        for user in dict.fromkeys([name_of(os.getuid()), str(os.getuid())]):
            unit = f"healthd@{user}.service"
            # Between restarts it is "activating", for which the exit status says no.
            states = {_answer("systemctl", verb, unit, check=False) for verb in ("is-active", "is-enabled")}
            if {state.strip() for state in states if state} & _IN_USE:
                return unit
        return ""

    def is_active(self) -> bool:
        return _answer("systemctl", "--user", "is-active", files.UNIT) is not None

    def start(self) -> None:
        for words in (["daemon-reload"], ["enable", files.UNIT], ["restart", files.UNIT]):
            _run("systemctl", "--user", *words)

    def stop(self) -> None:
        _run("systemctl", "--user", "stop", files.UNIT)

    def forget(self) -> None:
        _answer("systemctl", "--user", "daemon-reload")

    def lingers(self) -> bool:
        if answer := _answer("loginctl", "show-user", str(os.getuid()), "--property=Linger"):
            return answer.strip().endswith("yes")
        with contextlib.suppress(KeyError):
            return os.path.exists(f"/var/lib/systemd/linger/{pwd.getpwuid(os.getuid()).pw_name}")
        return False


class Launchd:
    name = "launchd"
    logs = "~/Library/Logs/healthd.log"

    def __init__(self) -> None:
        self._home = Path(places.user_home())
        self._domain = f"gui/{os.getuid()}"
        self.file = self._home / f"Library/LaunchAgents/{files.LABEL}.plist"
        self.links: dict[Path, str] = {}

    def content(self) -> FileState:
        return FileState(Kind.FILE, files.launchd_plist(files.daemon_command(), files.daemon_environment(), self._home))

    def silence(self) -> str:
        return _failure("launchctl", "print", self._domain)

    def system_unit(self) -> str:
        return ""

    def is_active(self) -> bool:
        return _answer("launchctl", "print", f"{self._domain}/{files.LABEL}") is not None

    def start(self) -> None:
        from tenacity import Retrying, stop_after_attempt, wait_fixed

        self.stop()
        # `bootout` returns before the old job is gone, and until then `bootstrap` fails.
        retrying = Retrying(stop=stop_after_attempt(10), wait=wait_fixed(0.5), reraise=True)
        retrying(_run, "launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        _answer("launchctl", "bootout", f"{self._domain}/{files.LABEL}")

    def forget(self) -> None:
        """launchd keeps nothing of a job that was booted out."""

    def lingers(self) -> None:
        return None


def _environment() -> dict[str, str]:
    """`sudo -iu` and cron name no runtime directory, and `su` keeps the last user's. systemctl needs this user's."""
    environment = dict(os.environ)
    with contextlib.suppress(OSError):
        if os.stat(environment.get("XDG_RUNTIME_DIR", "")).st_uid == os.getuid():
            return environment
    environment.pop("DBUS_SESSION_BUS_ADDRESS", None)
    return {**environment, "XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"}


def _run(*command: str, check: bool = True) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=_environment() if PLATFORM.service_manager == Systemd.name else None,
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = describe(error)
    else:
        if done.returncode == 0 or not check:
            return done.stdout
        reason = " ".join(done.stderr.split()) or f"exit status {done.returncode}"
    raise HealthdError("service_failed", f"`{' '.join(command)}` failed: {reason.rstrip('.')}.")


def _answer(*command: str, check: bool = True) -> str | None:
    try:
        return _run(*command, check=check)
    except HealthdError:
        return None


def _failure(*command: str) -> str:
    try:
        _run(*command)
    except HealthdError as error:
        return str(error)
    return ""
