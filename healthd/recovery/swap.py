"""The file operations of a change. At every instant the target is wholly old or wholly new."""

import contextlib
import itertools
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from fallbacks.durable import exchange, rename_if_absent, step, sync_folder, write_new
from healthd.errors import HealthdError
from healthd.model import Change, FileState, Kind, sha_of
from healthd.probes.access import obstacle_to_changing
from healthd.probes.files import read_state
from healthd.recovery import renames
from healthd.store import JournalEntry
from healthd.system.platform import PLATFORM


class Overtaken(HealthdError):
    """Someone else got to the file first, and nothing was changed."""

    def __init__(self, message: str, code: str = "changed") -> None:
        super().__init__(code, message)


def temporary_for(entry: JournalEntry) -> Path:
    return Path(temporary_name(entry))


def temporary_name(entry: JournalEntry) -> str:
    # An entry of format 1 has no nonce, and those of a batch share one.
    name = f"{entry.nonce}-{entry.id}" if entry.is_batched else entry.nonce or entry.id
    return f"{entry.target.rpartition('/')[0]}/.healthd-{name}.tmp"


def temporary_folder(folder: str, nonce: str) -> str:
    """Where a batch fills a folder that is missing."""
    return f"{folder.rpartition('/')[0]}/.healthd-{nonce}-{sha_of(os.fsencode(folder))[:16]}.tmp"


def move_folder_in(temporary: str, folder: str) -> bool:
    """False if something is there by now. A rename replaces no folder but an empty one."""
    try:
        os.rename(temporary, folder)
    except OSError:
        return False
    return True


def missing_folders(target: Path) -> list[str]:
    missing = itertools.takewhile(lambda folder: not os.path.lexists(folder), target.parents)
    return [str(folder) for folder in missing][::-1]


def perform(
    change: Change, temporary: Path, held: Callable[[], AbstractContextManager[object]] = contextlib.nullcontext
) -> None:
    """Whatever is displaced, or not used after all, is left at `temporary`. `held` surrounds the swap alone."""
    if change.mode_only:
        _set_mode(change.target, change.after)
        return
    if change.source:
        renames.perform(change.source, change.path)
        return
    try:
        _put_in_place(change, temporary, held)
    except PermissionError:
        if (found := obstacle_to_changing(change.target)) is None:
            raise
        raise HealthdError("write_failed", f"{found.reason}. Run `{found.command}`.") from None


def _put_in_place(change: Change, temporary: Path, held: Callable[[], AbstractContextManager[object]]) -> None:
    if change.after.kind is not Kind.MISSING:
        for name in missing_folders(change.target):
            make_folder(name)
            sync_folder(Path(name).parent)
        prepare(temporary, change)
    with held():
        swap(temporary, change)
    sync_folder(change.target.parent)


def swap(temporary: Path | str, change: Change) -> None:
    if change.after.kind is Kind.MISSING:
        _remove(Path(temporary), change.target, change.before)
    elif change.before.kind is Kind.MISSING:
        _create(temporary, change.target)
    else:
        _replace(Path(temporary), change.target, change.before)


def make_folder(name: str, mode: int = 0o777) -> None:
    with step(f"make {name}"):
        os.mkdir(name, mode | 0o700)
        if owner := _owner_for(name, None):
            os.chown(name, *owner)


def prepare(temporary: Path | str, change: Change, *, durable: bool = True) -> None:
    after = change.after
    if after.kind is Kind.LINK:
        with step(f"link {change.target}"):
            os.symlink(after.link or "", temporary)
        return
    replaces_file = change.before.kind is Kind.FILE
    mode = after.mode if after.mode is not None else Path(temporary).parent.stat().st_mode & 0o644 | 0o600
    owner = after.owner if replaces_file else _owner_for(temporary, after.owner)
    write_new(temporary, after.data, mode, owner, like=change.target if replaces_file else None, durable=durable)


def _owner_for(path: Path | str, known: tuple[int, int] | None) -> tuple[int, int] | None:
    """Root gives a new file to its earlier owner, or to its folder's. Others can choose only among their groups."""
    if os.geteuid() == 0:
        return known or ((folder := os.stat(os.path.dirname(path))).st_uid, folder.st_gid)
    return (os.geteuid(), known[1]) if known and known[1] in os.getgroups() else None


def _remove(temporary: Path, target: Path, before: FileState) -> None:
    with step(f"remove {target}"):
        rename_if_absent(target, temporary)
    if not _is_as_diagnosed(temporary, before):
        rename_if_absent(temporary, target)
        raise Overtaken(f"{target} changed at the last instant.")


def _create(temporary: Path | str, target: Path) -> None:
    try:
        rename_if_absent(temporary, target)
    except FileExistsError:
        raise Overtaken(f"{target} came back by itself.") from None


def _replace(temporary: Path, target: Path, before: FileState) -> None:
    try:
        exchange(temporary, target)
    except FileNotFoundError:
        raise Overtaken(f"{target} went at the last instant.") from None
    # A writer that opened the file just before the swap writes into the displaced one.
    if not _is_as_diagnosed(temporary, before):
        exchange(temporary, target)
        raise Overtaken(f"{target} changed at the last instant.")


def _is_as_diagnosed(displaced: Path, before: FileState) -> bool:
    if before.kind is Kind.FILE and PLATFORM.is_open_for_writing(displaced):
        return False
    return read_state(displaced, follow=False, limit=len(before.data)).fingerprint == before.fingerprint


def _set_mode(target: Path, after: FileState) -> None:
    with step(f"change the mode or owner of {target}"):
        status = os.lstat(target)
        if after.owner and after.owner != (status.st_uid, status.st_gid):
            os.chown(target, *after.owner, follow_symlinks=False)
        if after.mode is not None:
            os.chmod(target, after.mode)
