"""How an agent calls this healthd."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from healthd.errors import HealthdError
from healthd.layouts.integration import Destination
from healthd.probes.files import is_within
from healthd.system import places
from healthd.workspace.scope import Scope

_MOVES_OUR_FILES = ("HEALTHD_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")


def destination_of(scope: Scope, agent: str) -> Destination:
    script, is_on_path = _installed_script()
    if scope.is_home:
        word = shlex.quote(script)
        environment = {name: os.environ[name] for name in _MOVES_OUR_FILES if os.environ.get(name)}
        if "HEALTHD_HOME" in environment:
            environment["HEALTHD_HOME"] = places.state_home()
        env = {"env": environment} if environment else {}
        return Destination(scope.root, False, script, "healthd" if is_on_path else word, _hook([word], agent), env)
    # Teammates share these files, so they say as little of this machine as they can.
    home = places.user_home()
    word = f"~/{shlex.quote(os.path.relpath(script, home))}" if is_within(script, home) else shlex.quote(script)
    program, in_shell = ("healthd", "healthd") if is_on_path else (script, word)
    return Destination(scope.root, True, program, in_shell, _hook([word, "healthd"], f"{agent} --project"), {})


def _hook(programs: list[str], arguments: str) -> str:
    """`hook` never fails, so each later program runs only where the earlier one is absent."""
    return "".join(f"{program} hook {arguments} 2>/dev/null || " for program in programs) + "true"


def _installed_script() -> tuple[str, bool]:
    """Not `python -m`, which would import from the folder that the agent works in."""
    on_path = shutil.which("healthd")
    for candidate in (sys.argv[0], str(Path(sys.executable).with_name("healthd")), on_path):
        if candidate and Path(candidate).name == "healthd" and shutil.which(os.path.abspath(candidate)):
            return os.path.abspath(candidate), on_path is not None and os.path.samefile(on_path, candidate)
    raise HealthdError("not_installed", "There is no `healthd` script for an agent to call. Install healthd first.")
