"""Find an installed agent that healthd may run."""

import contextlib
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from healthd.probes.files import answers, is_within, signature
from healthd.store import StoreError
from healthd.system import places
from healthd.workspace.scope import HOME_KEY, Scope

_TOPIC = "programs 1"
_INTERPRETER = re.compile(rb"#!\s*(?:\S*/env\s+(?:-\S+\s+)*)?(?:\S*/)?([\w.-]+)")
_DAY = 86400


class Installed(NamedTuple):
    program: Path
    helpers: tuple[Path, ...]
    """Its interpreter."""
    is_wrapper: bool
    """A shell script, which starts the real program from somewhere else."""
    version: str
    """Changes when it is upgraded. Finding it starts no process."""


def find(scope: Scope, name: str) -> Installed | None:
    """On the PATH; else where another healthd process found it, so that the daemon and a shell agree."""
    folders = [one for one in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(one) and answers(one)]
    known: list[str] = []
    with contextlib.suppress(StoreError):
        known = scope.store.notes.get(HOME_KEY, _TOPIC, name) or []
    program = _first(scope, name, [*folders, *known])
    if program is None:
        return None
    interpreter = _interpreter_of(program)
    is_wrapper = interpreter.endswith("sh")
    needed = "node" if is_wrapper else interpreter
    helper = _first(scope, needed, [*folders, *known]) if needed else None
    used = [str(one.parent) for one in (program, helper) if one]
    if used != known:
        with contextlib.suppress(StoreError):
            scope.store.notes.put(HOME_KEY, _TOPIC, name, used)
    # Nothing shows when the program behind a wrapper is upgraded, so that counts as new each day.
    version = f"{signature(program)} {int(time.time() // _DAY) if is_wrapper else ''}"
    return Installed(program, (helper,) if helper else (), is_wrapper, version)


def _first(scope: Scope, name: str, folders: list[str]) -> Path | None:
    for folder in folders:
        path = os.path.join(folder, name)
        if os.access(path, os.X_OK) and os.path.isfile(path) and not _is_a_workspaces(scope, path):
            return Path(path)
    return None


def _is_a_workspaces(scope: Scope, path: str) -> bool:
    above = (folder for folder in scope.visited.parents if os.path.lexists(folder / ".git"))
    roots = {scope.root, scope.visited, *above}
    with contextlib.suppress(StoreError):
        roots.update(scope.store.registry.registered())
    home = places.user_home()
    for place in (
        os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)),
        os.path.realpath(path),
    ):
        for root in roots:
            # The home is where people install programs, also when healthd is run in it or above it.
            is_the_users = root == root.parent or (is_within(home, root) and is_within(place, home))
            if is_within(place, root) and not is_the_users:
                return True
    return False


def _interpreter_of(program: Path) -> str:
    with contextlib.suppress(OSError), open(program, "rb") as file:
        if found := _INTERPRETER.match(file.read(256)):
            return found[1].decode()
    return ""
