"""Run a `restart` command, so that what it leaves running neither holds healthd up nor ends with it."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading

from fallbacks.formats import decode_text
from healthd.agents import all_layouts
from healthd.errors import HealthdError, describe
from healthd.layouts.services import Service
from healthd.model import sha_of
from healthd.redact import mask
from healthd.services import control
from healthd.store import Store
from healthd.system.folders import private_folder
from healthd.system.platform import PLATFORM

_SECONDS = 10
_TAIL_BYTES, _LONGEST_LINE = 4096, 200


class Command:
    def __init__(self, store: Store, service: Service) -> None:
        """Starts it. Raises HealthdError or OSError."""
        words = [os.path.expanduser(word) if word.startswith("~/") else word for word in service.restart]
        folder, environment = str(service.folder), control.environment()
        # An entry of the PATH that is relative would find a program in the workspace.
        path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        program = shutil.which(os.path.join(folder, words[0]) if "/" in words[0] else words[0], path=path)
        if program is None:
            raise HealthdError("service_failed", f"`{words[0]}` is not a program that healthd can find and run.")
        words[0] = os.path.abspath(program)
        # A pipe would be held open by a service in the background, and would kill it once healthd had gone.
        self.log = private_folder(store.home / "services") / f"{sha_of(os.fsencode(service.key))[:16]}.log"
        self._unit = f"restarted-by-healthd-{os.urandom(4).hex()}.service" if _has_a_unit_to_leave() else ""
        output = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
        try:
            self._process = subprocess.Popen(
                self._in_own_unit(words, folder) if self._unit else words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise HealthdError("service_failed", f"`{words[0]}` could not be run: {describe(error)}.") from None
        finally:
            os.close(output)
        # It may be the service itself, and must be reaped whenever that ends.
        threading.Thread(target=self._process.wait, daemon=True).start()

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._process.returncode

    @property
    def last_line(self) -> str:
        with contextlib.suppress(OSError), open(self.log, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return mask(decode_text(file.read())).strip().rpartition("\n")[2][:_LONGEST_LINE]
        return ""

    def kill(self) -> None:
        if self._unit:
            control.answer("systemctl", "--user", "kill", "--signal=KILL", self._unit, seconds=_SECONDS)
        if self.status is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _in_own_unit(self, words: list[str], folder: str) -> list[str]:
        names = ["PATH", *(name for one in all_layouts() for name in (*one.path_variables, *one.name_variables))]
        return [
            *("systemd-run", "--user", "--quiet", "--wait", "--collect", f"--unit={self._unit}"),
            *(f"--setenv={name}={os.environ[name]}" for name in names if name in os.environ),
            f"--working-directory={folder}",
            "--property=KillMode=process",
            f"--property=StandardOutput=append:{self.log}",
            "--",
            words[0],
            *(word.replace("$", "$$") for word in words[1:]),
        ]


def _has_a_unit_to_leave() -> bool:
    """In healthd's own unit it would have that unit's restrictions, and be killed when the unit stops."""
    if not PLATFORM.unit_of(os.getpid()) or not shutil.which("systemd-run"):
        return False
    return not control.failure("systemctl", "--user", "show-environment", seconds=_SECONDS)
