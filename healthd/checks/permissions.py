"""Guarded files can be read and written by their user, and credentials by nobody else."""

import contextlib
import os
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.checks.unchanged import Passed, of_changed
from healthd.layouts.runtime_files import OwnFolder
from healthd.model import Code, Finding, FindingWith, Resource, Role, Severity
from healthd.model.codes import system
from healthd.probes import access
from healthd.probes.access import WantedMode
from healthd.probes.files import is_within
from healthd.system.deadline import entries_of, status_of
from healthd.workspace.scope import Scope

_OTHERS_READ_OR_WRITE = 0o066
_MOST_INNER_ENTRIES = 500
_PASSED = Passed(dict)


class _Inspection:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._uid = access.agents_user()[0]
        self._closed: set[Path] = set()
        self.folders = _folders(scope)

    def of_file(self, resource: Resource) -> Iterator[Finding]:
        path = resource.path
        try:
            status = status_of(path)
        except PermissionError:
            yield from self._of_closed(access.closed_folder(path))
            return
        if not stat.S_ISREG(status.st_mode):
            return
        if resource.traits.secret and status.st_mode & _OTHERS_READ_OR_WRITE:
            yield self._exposed(path, status)
        if self._allows(path, status, os.R_OK | os.W_OK):
            return
        if not os.access(path, os.R_OK):
            is_vital = resource.required or resource.role in (Role.CONFIG, Role.PERSONA, Role.STATE)
            letters = "rw" if resource.role is Role.STATE or _is_saved(resource) else "r"
            level = None if is_vital else Severity.WARNING
            yield self._finding(system.UNREADABLE, path, status, letters, "cannot be read", level)
        elif resource.role is not Role.STATE or os.access(path, os.W_OK):
            yield from self._of_unwritable(path, status, matters=_is_saved(resource))

    def of_folder(self, folder: Path, *, matters: bool) -> Iterator[Finding]:
        try:
            status = status_of(folder)
        except PermissionError:
            yield from self._of_closed(access.closed_folder(folder))
            return
        if not stat.S_ISDIR(status.st_mode) or self._allows(folder, status, os.R_OK | os.W_OK | os.X_OK):
            return
        if not os.access(folder, os.R_OK | os.X_OK):
            yield from self._of_closed(folder)
        else:
            yield from self._of_unwritable(folder, status, matters=matters)

    def of_folders_in(self, own: Path) -> Iterator[Finding]:
        """An agent that ran under `sudo` made folders, as for a project's sessions, in which it can no longer save."""
        for entry in entries_of(str(own))[:_MOST_INNER_ENTRIES] if self._uid else ():
            is_roots = entry.is_dir(follow_symlinks=False) and status_of(entry.path).st_uid == 0
            if is_roots and Path(entry.path) not in self.folders:
                yield from self.of_folder(Path(entry.path), matters=True)

    def _allows(self, path: Path, status: os.stat_result, wanted: int) -> bool:
        is_left_to_root = status.st_uid == 0 != self._uid and os.geteuid() == 0
        return not is_left_to_root and os.access(path, wanted)

    def _of_closed(self, folder: Path | None) -> Iterator[Finding]:
        if folder and folder not in self._closed:
            self._closed.add(folder)
            yield self._finding(system.UNREADABLE, folder, os.stat(folder), "rwx", "cannot be opened")

    def _of_unwritable(self, path: Path, status: os.stat_result, *, matters: bool) -> Iterator[Finding]:
        root = self._scope.root
        # Nix and its like link configs into a read-only tree of root's, on purpose.
        is_managed = is_within(path, root) and not is_within(os.path.realpath(path), root)
        if (is_managed and status.st_uid != self._uid) or access.is_read_only_mount(path):
            return
        if self._uid in (0, status.st_uid):
            level = None if matters else Severity.INFO
            yield self._finding(system.NOT_WRITABLE, path, status, "w", "cannot be written", level)
        else:
            is_a_colleagues = status.st_uid != 0 and status.st_uid == os.stat(root).st_uid
            level = Severity.INFO if is_a_colleagues else None
            yield self._finding(system.FOREIGN_OWNER, path, status, "w", "cannot be changed", level)

    def _finding(
        self, code: Code, path: Path, status: os.stat_result, letters: str, fault: str, level: Severity | None = None
    ) -> Finding:
        scope = self._scope
        found = access.obstacle(path, status, scope.root, letters)
        noun = "folder" if stat.S_ISDIR(status.st_mode) else "file"
        message = f"The {noun} {scope.show(path)} {fault}: it {found.reason}."
        return FindingWith(code, message, path, level, advice=f"Run `{found.command}`.", evidence=found.wanted)

    def _exposed(self, path: Path, status: os.stat_result) -> Finding:
        mode, may = stat.S_IMODE(status.st_mode), os.geteuid() in (0, status.st_uid)
        message = f"{self._scope.show(path)} holds credentials, and its mode {mode:04o} opens it to other users."
        advice = f"Run `{'' if may else 'sudo '}chmod {mode & 0o700:o} {shlex.quote(str(path))}`."
        wanted = WantedMode(path, status, mode & 0o700) if may else None
        return FindingWith(system.EXPOSED, message, path, advice=advice, evidence=wanted)


def _is_saved(resource: Resource) -> bool:
    return resource.role is Role.CONFIG or resource.traits.program_written


def _folders(scope: Scope) -> dict[Path, bool]:
    """Each folder that holds a guarded file, and whether a program saves there."""
    saved_in: dict[str, bool] = {}
    for name, resource in scope.inventory.resources.items():
        # The folders of state have a check of their own.
        if resource.role is not Role.STATE and not resource.is_only_kept:
            folder = name.rpartition("/")[0] or "/"
            saved_in[folder] = saved_in.get(folder, False) or _is_saved(resource)
    saved_in.update((str(own.path), True) for own in scope.inventory.declared(OwnFolder))
    return {Path(one): saved for one, saved in saved_in.items()}


@Check(
    "permissions",
    "permissions",
    applies=lambda scope: bool(scope.inventory.resources) or any(map(os.path.lexists, _folders(scope))),
    after_change=True,
)
def check_permissions(scope: Scope) -> list[Finding]:
    """Guarded files can be read and written by their user, and credentials by nobody else."""
    inspection, findings = _Inspection(scope), list[Finding]()
    for folder, is_saved_in in inspection.folders.items():
        with contextlib.suppress(OSError):
            findings += inspection.of_folder(folder, matters=is_saved_in)
    for own in scope.inventory.declared(OwnFolder):
        with contextlib.suppress(OSError):
            findings += inspection.of_folders_in(own.path)
    # An asset may well be read-only, and one that cannot be read is reported as unchecked.
    files = [(name, one) for name, one in scope.inventory.resources.items() if not one.is_only_kept]
    return findings + of_changed(scope, _PASSED, files, inspection.of_file)
