"""What a service manager is told: the command, its environment, and both as a systemd unit or a launchd plist."""

import os
import plistlib
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from healthd.agents import all_layouts
from healthd.assets import DATA
from healthd.errors import HealthdError

UNIT = "healthd.service"
LABEL = "healthd"
_OWN_VARIABLES = ("HEALTHD_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
_HEADER = "# Written by `healthd service install`. Keep changes of your own in `systemctl --user edit healthd`.\n"
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_REFUSED_IN_A_PROGRAM = re.compile(r"""["'\\$]""")


def daemon_command() -> list[str]:
    candidates = (sys.argv[0], str(Path(sys.executable).with_name("healthd")))
    script = next((one for one in candidates if Path(one).name == "healthd" and shutil.which(one)), None)
    # Without -P, Python would import from the working directory.
    program = [os.path.abspath(script)] if script else [sys.executable, "-P", "-m", "healthd"]
    return [_writable("The path of healthd", word) for word in (*program, "run")]


def daemon_environment() -> dict[str, str]:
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


def systemd_unit(command: Sequence[str], environment: Mapping[str, str]) -> bytes:
    if _REFUSED_IN_A_PROGRAM.search(command[0]):
        command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
    ours = {
        "ExecStart": "ExecStart=" + " ".join(_quoted(word.replace("$", "$$")) for word in command),
        "Environment": "\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
    }
    shipped = (DATA / "systemd" / UNIT).read_text(encoding="utf-8").splitlines()[1:]
    return (_HEADER + "".join(f"{ours.get(line.partition('=')[0], line)}\n" for line in shipped)).encode()


def launchd_plist(command: Sequence[str], environment: Mapping[str, str], home: Path) -> bytes:
    return plistlib.dumps(
        {
            "Label": LABEL,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(environment),
            "WorkingDirectory": str(home),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardErrorPath": str(home / "Library/Logs/healthd.log"),
        }
    )


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w@+=:,./-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _writable(what: str, text: str) -> str:
    if _UNWRITABLE.search(text):
        message = f"{what} has a control character or is not UTF-8, which a service's file cannot hold: {text!r}."
        raise HealthdError("bad_environment", message)
    return text
