"""systemd and launchd: the file that describes a user's service to each, and how it is started and stopped."""

import os
import plistlib
import re
import shutil
import sys
from pathlib import Path

from tenacity import Retrying, stop_after_attempt, wait_fixed

from healthd.agents import all_layouts
from healthd.assets import DATA
from healthd.errors import HealthdError
from healthd.probes.access import name_of
from healthd.services import control
from healthd.system import places
from healthd.system.platform import PLATFORM

UNIT = "healthd.service"
_LABEL = "healthd"
_OWN_VARIABLES = ("HEALTHD_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
_HEADER = "# Written by `healthd service install`. Keep changes of your own in `systemctl --user edit healthd`.\n"
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_REFUSED_IN_A_PROGRAM = re.compile(r"""["'\\$]""")
_IN_USE = {"active", "activating", "reloading", "enabled", "enabled-runtime"}


class Systemd:
    name = "systemd"
    logs = "`journalctl --user -u healthd`"

    def __init__(self) -> None:
        folder = Path(places.user_settings_file()).parents[1] / "systemd/user"
        self.file = folder / UNIT
        self.links = {folder / "default.target.wants" / UNIT: str(self.file)}
        """Symlinks that make it start at login."""

    def content(self) -> bytes:
        command, environment = _daemon_command(), _daemon_environment()
        if _REFUSED_IN_A_PROGRAM.search(command[0]):
            command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
        ours = {
            "ExecStart": "ExecStart=" + " ".join(_quoted(word.replace("$", "$$")) for word in command),
            "Environment": "\n".join("Environment=" + _quoted("=".join(pair)) for pair in environment.items()),
        }
        shipped = (DATA / "systemd" / UNIT).read_text(encoding="utf-8").splitlines()[1:]
        return (_HEADER + "".join(f"{ours.get(line.partition('=')[0], line)}\n" for line in shipped)).encode()

    def silence(self) -> str:
        """Why the manager itself cannot be asked. Empty if it can."""
        return control.failure("systemctl", "--user", "show-environment")

    def system_unit(self) -> str:
        """A service of the whole system that runs this user's daemon, or will at boot. Empty if there is none."""
        for user in dict.fromkeys([name_of(os.getuid()), str(os.getuid())]):
            unit = f"healthd@{user}.service"
            # Between restarts it is "activating", for which the exit status says no.
            states = {control.answer("systemctl", verb, unit) for verb in ("is-active", "is-enabled")}
            if states & _IN_USE:
                return unit
        return ""

    def is_active(self) -> bool:
        return not control.failure("systemctl", "--user", "is-active", UNIT)

    def start(self) -> None:
        for words in (["daemon-reload"], ["enable", UNIT], ["restart", UNIT]):
            control.run("systemctl", "--user", *words)

    def stop(self) -> None:
        control.run("systemctl", "--user", "stop", UNIT)

    def forget(self) -> None:
        control.answer("systemctl", "--user", "daemon-reload")

    def lingers(self) -> bool:
        """Whether the service runs while its user is logged out."""
        if answer := control.answer("loginctl", "show-user", str(os.getuid()), "--property=Linger"):
            return answer.endswith("yes")
        return os.path.exists(f"/var/lib/systemd/linger/{name_of(os.getuid())}")


class Launchd:
    name = "launchd"
    logs = "~/Library/Logs/healthd.log"

    def __init__(self) -> None:
        self._home = Path(places.user_home())
        self._domain = f"gui/{os.getuid()}"
        self.file = self._home / f"Library/LaunchAgents/{_LABEL}.plist"
        self.links: dict[Path, str] = {}

    def content(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": _LABEL,
                "ProgramArguments": _daemon_command(),
                "EnvironmentVariables": _daemon_environment(),
                "WorkingDirectory": str(self._home),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "StandardErrorPath": str(self._home / "Library/Logs/healthd.log"),
            }
        )

    def silence(self) -> str:
        return control.failure("launchctl", "print", self._domain)

    def system_unit(self) -> str:
        return ""

    def is_active(self) -> bool:
        return not control.failure("launchctl", "print", f"{self._domain}/{_LABEL}")

    def start(self) -> None:
        self.stop()
        # `bootout` returns before the old job is gone, and until then `bootstrap` fails.
        retrying = Retrying(stop=stop_after_attempt(10), wait=wait_fixed(0.5), reraise=True)
        retrying(control.run, "launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        control.answer("launchctl", "bootout", f"{self._domain}/{_LABEL}")

    def forget(self) -> None:
        """launchd keeps nothing of a job that was booted out."""

    def lingers(self) -> None:
        """It cannot be chosen."""


Manager = Systemd | Launchd


def this_systems_manager() -> Manager:
    return Launchd() if PLATFORM.service_manager == Launchd.name else Systemd()


def _daemon_command() -> list[str]:
    candidates = (sys.argv[0], str(Path(sys.executable).with_name("healthd")))
    script = next((one for one in candidates if Path(one).name == "healthd" and shutil.which(one)), None)
    # Without -P, Python would import from the working directory.
    program = [os.path.abspath(script)] if script else [sys.executable, "-P", "-m", "healthd"]
    return [_writable("The path of healthd", word) for word in (*program, "run")]


def _daemon_environment() -> dict[str, str]:
    """The PATH finds git and memory servers as this shell does. No other variable is copied: some hold secrets."""
    folders = [*os.get_exec_path(), "/usr/local/bin", "/usr/bin", "/bin"]
    path = dict.fromkeys(one for one in folders if os.path.isabs(one) and not _UNWRITABLE.search(one))
    environment = {"PATH": os.pathsep.join(path)}
    # These move healthd's files or an agent's, and a service does not inherit them from the shell.
    of_paths = [*_OWN_VARIABLES, *sorted(name for layout in all_layouts() for name in layout.path_variables)]
    for name in [*of_paths, *(name for layout in all_layouts() for name in layout.name_variables)]:
        value = os.environ.get(name, "")
        # A relative XDG path counts as unset.
        if value.strip() and (os.path.isabs(value) or not name.startswith("XDG_")):
            depends_on_folder = name in of_paths and not value.startswith("~")
            environment[name] = _writable(name, os.path.abspath(value) if depends_on_folder else value)
    return environment


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w@+=:,./-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _writable(what: str, text: str) -> str:
    if _UNWRITABLE.search(text):
        message = f"{what} has a control character or is not UTF-8, which a service's file cannot hold: {text!r}."
        raise HealthdError("bad_environment", message)
    return text
