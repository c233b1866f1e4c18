"""Free room by deleting logs that a layout declares disposable. This is the one removal that has no backup."""

import contextlib
import functools
import itertools
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from healthd.errors import HealthdError
from healthd.layouts.runtime_files import Disposable
from healthd.model import Finding, Proposal, Result
from healthd.model.codes import system
from healthd.probes.disks import in_words, is_database
from healthd.remedies import remedy
from healthd.system.platform import PLATFORM
from healthd.workspace.scope import Scope

_COUNTED = 2000


@remedy(
    {"clear-logs": "Delete agents' debug logs from a disk that is low. There is no backup, and no undo."},
    system.DISK_LOW,
    system.INODES_LOW,
)
def clear_logs(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    assert finding.path is not None
    device = os.stat(finding.path).st_dev
    found = {
        kind: sizes
        for kind in scope.inventory.declared(Disposable)
        if (sizes := [size for _, size in itertools.islice(_files(scope, kind, device), _COUNTED)])
    }
    if found:
        what = " and ".join(dict.fromkeys(f"{kind.what} in {scope.show(kind.folder)}" for kind in found))
        bound = "at least" if any(len(sizes) == _COUNTED for sizes in found.values()) else "up to"
        yield Proposal(
            "clear-logs",
            f"Delete {what}, with no backup.",
            f"That will free {bound} {in_words(sum(map(sum, found.values())))}, and cannot be undone.",
            run=functools.partial(_clear, scope, list(found), device),
            alters=next(iter(found)).folder,
            lost=(what,),
            why_ask="there is no room to back them up",
        )


def _files(scope: Scope, kind: Disposable, device: int) -> Iterator[tuple[str, int]]:
    """A link may lead to anything, so none is followed."""
    for name in () if kind.folder.is_symlink() else kind.find():
        with contextlib.suppress(OSError):
            status = os.lstat(name)
            is_spared = name in scope.inventory.resources or scope.inventory.ignores(name)
            if stat.S_ISREG(status.st_mode) and status.st_dev == device and not is_spared:
                yield name, status.st_blocks * 512


def _clear(scope: Scope, kinds: Sequence[Disposable], device: int) -> Result:
    deleted, left = [], []
    for name, size in [file for kind in kinds for file in _files(scope, kind, device)]:
        try:
            # Deleting a file that is open frees nothing, and hides what its writer adds.
            if PLATFORM.is_open_for_writing(Path(name)) or is_database(name):
                left.append(name)
            else:
                os.unlink(name)
                deleted.append(size)
        except OSError:
            left.append(name)
    rest = f"Left {len(left):,} in use or not safe to delete, such as {left[0]}." if left else ""
    if not deleted:
        raise HealthdError("nothing_freed", rest or "The logs are gone already.")
    freed = in_words(sum(deleted))
    return Result(f"Deleted {len(deleted):,} of the logs, with no backup, which freed {freed}. {rest}".strip())
