"""Session state can be saved. The kernel is asked; nothing is written to find out."""

import functools
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.checks.unchanged import Passed, of_changed
from healthd.model import Finding, FindingWith, Resource, Role
from healthd.model.codes import system
from healthd.probes.access import Obstacle, closed_folder, obstacle
from healthd.probes.disks import usage
from healthd.probes.files import nearest_folder
from healthd.workspace.scope import Scope

_PASSED = Passed(dict)


@Check("writability", "state", applies=lambda scope: bool(scope.inventory.of_role(Role.STATE)), after_change=True)
def check_writability(scope: Scope) -> Iterator[Finding]:
    """Session state can be saved."""
    of_folder = functools.cache(functools.partial(_of_folder, scope))
    states = {name: one for name, one in scope.inventory.resources.items() if one.role is Role.STATE}

    def look(resource: Resource) -> Iterator[Finding]:
        path = resource.path
        folder = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
        found = of_folder(folder) or _of_file(scope, path)
        if found and (resource.required or os.path.lexists(path) or closed_folder(path)):
            message = f"The state file {scope.show(path)} cannot be written: {found.reason}."
            advice = f"Run `{found.command}`." if found.command else "Free some room on that disk."
            yield FindingWith(system.UNWRITABLE, message, path, resource=resource, advice=advice, evidence=found.wanted)

    # A folder or a disk can close without any change to its files.
    linked = (real for real, name in scope.links.copy().items() if name in states)
    if any(map(of_folder, {name.rpartition("/")[0] or "/" for name in (*states, *linked)})):
        _PASSED[scope] = {}
    yield from of_changed(scope, _PASSED, states.items(), look)


def _of_folder(scope: Scope, name: str) -> Obstacle | None:
    """Programs save by renaming a new file over the old, so the folder counts as much as the file."""
    folder = nearest_folder(Path(name))
    disk = usage(folder)
    if disk.read_only:
        command = f"sudo mount -o remount,rw {shlex.quote(str(disk.mount))}"
        return Obstacle(f"the file system at {disk.mount} is read-only", command)
    if not os.access(folder, os.W_OK | os.X_OK):
        found = obstacle(folder, os.stat(folder), scope.root, "w" if os.access(folder, os.X_OK) else "rwx")
        return found._replace(reason=f"the folder {scope.show(folder)} {found.reason}")
    return Obstacle(f"the disk at {disk.mount} is full", "") if disk.is_full else None


def _of_file(scope: Scope, path: Path) -> Obstacle | None:
    if os.access(path, os.W_OK) or not os.path.isfile(path):
        return None
    found = obstacle(path, os.stat(path), scope.root, "w" if os.access(path, os.R_OK) else "rw")
    return found._replace(reason=f"it {found.reason}")
