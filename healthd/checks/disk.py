"""Space and inodes, on the disks that hold the scope and healthd's store."""

import contextlib
import os
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.layouts.runtime_files import OwnFolder
from healthd.model import Finding, Severity
from healthd.model.codes import system
from healthd.probes.disks import Usage, in_words, usage
from healthd.settings.tables import DiskSettings
from healthd.store import Store
from healthd.workspace.scope import Memo, Scope

SEEN = Memo[dict[Path, object]](dict)
"""The condition of each disk at the last run."""
_SAME_REPORT_SECONDS = 10
_readings: weakref.WeakKeyDictionary[Store, dict[Path, tuple[float, Path, Usage]]] = weakref.WeakKeyDictionary()


def disks_of(scope: Scope) -> dict[Path, Usage]:
    """By mount point. The scope's own disk comes first."""
    disks = [usage(scope.root)]
    # A variable or a mount may have put an agent's folder on another disk than the home's.
    agents = [own.path for own in scope.inventory.declared(OwnFolder) if os.path.isdir(own.path)]
    for folder in (*agents, scope.store.home):
        with contextlib.suppress(OSError):
            disks.append(usage(folder))
    return {disk.mount: disk for disk in disks}


def space_level(disk: Usage, limits: DiskSettings) -> Severity | None:
    amounts = limits.warning_mib * 2**20, limits.critical_mib * 2**20
    return None if disk.read_only else _level(disk.free_bytes, disk.total_bytes, limits, *amounts)


def inode_level(disk: Usage, limits: DiskSettings) -> Severity | None:
    amounts = limits.warning_inodes, limits.critical_inodes
    return None if disk.read_only else _level(disk.free_inodes, disk.total_inodes, limits, *amounts)


def condition(disk: Usage, limits: DiskSettings) -> tuple[object, ...]:
    """All that the findings depend on, apart from the figures."""
    return space_level(disk, limits), inode_level(disk, limits), disk.read_only, disk.is_full


def _level(free: int, total: int, limits: DiskSettings, warning: float, critical: float) -> Severity | None:
    if free < min(total * limits.critical_percent / 100, critical):
        return Severity.CRITICAL
    return Severity.WARNING if free < min(total * limits.warning_percent / 100, warning) else None


def _shared_reading(scope: Scope, disk: Usage, limits: DiskSettings) -> Usage:
    """Scopes on one disk give the same figures, so that a report of several names that disk once."""
    readings = _readings.setdefault(scope.store, {})
    at, by, earlier = readings.get(disk.mount, (0.0, scope.key, disk))
    is_fresh = by != scope.key and time.monotonic() - at < _SAME_REPORT_SECONDS
    if is_fresh and condition(earlier, limits)[:2] == condition(disk, limits)[:2]:
        return earlier
    readings[disk.mount] = time.monotonic(), scope.key, disk
    return disk


@Check("disk", "disk", after_change=True)
def check_disk(scope: Scope) -> Iterator[Finding]:
    """The disks have space and inodes, and can be written."""
    limits = scope.settings.disk
    scope.store.reserve.keep(int(scope.settings.store.reserve_mib * 2**20))
    disks = disks_of(scope)
    SEEN[scope] = {mount: condition(disk, limits) for mount, disk in disks.items()}
    for index, (mount, disk) in enumerate(disks.items()):
        if disk.read_only and index == 0 and scope.inventory.resources:
            yield Finding(system.READ_ONLY, f"The file system at {mount} is read-only.", mount)
        disk = _shared_reading(scope, disk, limits)
        if level := space_level(disk, limits):
            message = f"The disk at {mount} has {in_words(disk.free_bytes)} free, of {in_words(disk.total_bytes)}."
            yield Finding(system.DISK_LOW, message, mount, level)
        if level := inode_level(disk, limits):
            message = f"The disk at {mount} has {disk.free_inodes:,} inodes free, of {disk.total_inodes:,}."
            yield Finding(system.INODES_LOW, message, mount, level)
