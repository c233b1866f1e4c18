"""Run a service manager's own commands."""

import contextlib
import os
import subprocess

from healthd.errors import HealthdError, describe
from healthd.system.platform import PLATFORM

_PATIENCE_SECONDS = 330


def environment() -> dict[str, str]:
    """`sudo -iu` and cron name no runtime directory, and `su` keeps the last user's. systemctl needs this user's."""
    # These are the daemon's own line to its service manager.
    own = ("NOTIFY_SOCKET", "WATCHDOG_", "JOURNAL_STREAM", "INVOCATION_ID")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    with contextlib.suppress(OSError):
        if PLATFORM.service_manager != "systemd" or os.stat(variables.get("XDG_RUNTIME_DIR", "")).st_uid == os.getuid():
            return variables
    variables.pop("DBUS_SESSION_BUS_ADDRESS", None)
    return {**variables, "XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"}


def run(*command: str, passes: tuple[int, ...] | None = (0,), seconds: float = _PATIENCE_SECONDS) -> str:
    """What it prints. Raises HealthdError, unless it ends with a status in `passes`, or that is None."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", env=environment(), timeout=seconds
        )
    except subprocess.TimeoutExpired:
        reason = f"it did not end within {seconds:g} s"
    except OSError as error:
        reason = describe(error)
    else:
        if passes is None or done.returncode in passes:
            return done.stdout
        reason = " ".join(done.stderr.split()) or f"exit status {done.returncode}"
    raise HealthdError("service_failed", f"`{' '.join(command)}` failed: {reason.rstrip('.')}.")


def answer(*command: str, seconds: float = _PATIENCE_SECONDS) -> str:
    """What it prints, whatever its exit status."""
    try:
        return run(*command, passes=None, seconds=seconds).strip()
    except HealthdError:
        return ""


def failure(*command: str, seconds: float = _PATIENCE_SECONDS) -> str:
    try:
        run(*command, seconds=seconds)
    except HealthdError as error:
        return str(error)
    return ""
