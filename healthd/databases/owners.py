"""Is a database's owner running? An agent may open one at any time, so an open file is not the only sign."""

import contextlib
import os
import re
from pathlib import Path

import psutil

from healthd.databases.records import SIDE_FILES
from healthd.layouts.databases import Owner
from healthd.probes.files import is_within
from healthd.system import places
from healthd.system.open_files import open_in
from healthd.system.platform import PLATFORM

_INTERPRETER = re.compile(r"(?:node|nodejs|bun|deno|python|bash|dash|zsh|sh)[\d.]*")


def running_owner(real: str, owner: Owner) -> str:
    """A clause that says who, or nothing."""
    files = {real, *(real + suffix for suffix in SIDE_FILES)}
    for pid, line in PLATFORM.command_lines():
        with contextlib.suppress(psutil.Error, OSError):
            if _is_program(line, owner) and _runs_on(psutil.Process(pid).environ(), real, owner):
                return f"{owner.title} is running, as process {pid}"
            if not files.isdisjoint(open_in(pid)):
                return f"process {pid} ({psutil.Process(pid).name()}) has it open"
    # Another user's process shows only by its locks. Last, since this opens the files, which would drop our own.
    if any(os.path.isfile(file) and PLATFORM.is_in_use(Path(file)) for file in files):
        return "another program has it open"
    return ""


def _is_program(line: list[str], owner: Owner) -> bool:
    if not line or not owner.program:
        return False
    is_script = _INTERPRETER.fullmatch(os.path.basename(line[0]))
    program = next((word for word in line[1:] if not word.startswith("-")), "") if is_script else line[0]
    return re.fullmatch(f"(?s)(.*/)?({owner.program})", program.rstrip()) is not None


def _runs_on(environment: dict[str, str], real: str, owner: Owner) -> bool:
    moved = {name: os.path.realpath(value) for name in owner.variables if (value := environment.get(name))}
    if any(is_within(real, folder) for folder in moved.values()):
        return True
    is_moved_alike = all(folder == os.path.realpath(os.environ.get(name) or "/") for name, folder in moved.items())
    return is_moved_alike and os.path.realpath(environment.get("HOME") or "/") == places.user_home()
