"""Make thousands of changes by the steps of `apply`. Each step is taken for all, so they share each wait for the disk.

Only `writing` calls this, once the policy has agreed.
"""

import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from healthd.errors import HealthdError, describe
from healthd.model import Change, Kind
from healthd.recovery import settling, swap
from healthd.recovery.apply import is_worth_a_copy, locked_by_its_agent, look_again, swap_under_lock
from healthd.store import JournalEntry, State, StoreError
from healthd.system import progress
from healthd.system.locks import lock_on_batches, locked
from healthd.system.platform import PLATFORM
from healthd.workspace.outline import PRIVATE_FOLDERS
from healthd.workspace.scope import Scope

# Other processes wait for a round's lock.
_MOST_IN_A_ROUND = 5000


class Job(NamedTuple):
    change: Change
    entry: JournalEntry


def apply_all(scope: Scope, jobs: Sequence[Job]) -> None:
    """Each entry ends as applied, or with the reason why not. Raises HealthdError if the rest cannot be backed up."""
    settling.settle_all(scope.store)
    modes = scope.store.notes.on(scope.key, PRIVATE_FOLDERS)
    try:
        for some in _rounds(jobs):
            with locked(lock_on_batches(scope.store.home)), PLATFORM.open_files_listed_once():
                _Round(scope, modes).run(some)
    except OSError as error:
        raise HealthdError("write_failed", f"{describe(error)}.") from None


def _rounds(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """A change may depend on a link that an earlier one makes or removes, or on a folder that it empties."""
    some: list[Job] = []
    for job in jobs:
        if some and (len(some) == _MOST_IN_A_ROUND or _stage(job.change) != _stage(some[-1].change)):
            yield some
            some = []
        some.append(job)
    if some:
        yield some


def _stage(change: Change) -> tuple[bool, bool]:
    return change.before.kind is Kind.LINK, change.after.kind is Kind.LINK


def _remove_if_hollow(folder: Path) -> None:
    if not folder.is_symlink():
        settling.remove_empty([inner for inner, _, _ in os.walk(folder)])


class _Round:
    """A file is written beside its target and swapped in. A new folder is filled under another name, and moved in."""

    def __init__(self, scope: Scope, folder_modes: dict[str, int]) -> None:
        self._scope = scope
        self._folder_modes = folder_modes
        self._nonce = os.urandom(8).hex()
        self._failed: list[tuple[JournalEntry, Exception]] = []
        self._missing: dict[str, list[str]] = {}
        """For each folder that gets a file, those that have to be made, outermost first."""
        self._empty: set[str] = set()
        self._made: set[str] = set()
        self._moved_in: dict[str, bool] = {}
        self._temporary: dict[int, str] = {}
        self._real = functools.cache(os.path.realpath)
        self._stage_for = functools.cache(lambda top: swap.temporary_folder(top, self._nonce))

    def run(self, jobs: list[Job]) -> None:
        scope = self._scope
        for change, _ in jobs:
            if (change.before.kind, change.after.kind) == (Kind.MISSING, Kind.LINK):
                _remove_if_hollow(change.target)
        jobs = self._each(jobs, self._look_again)
        self._write_ahead(jobs)
        apart = {job.entry.id: job for job in jobs if job.change.mode_only or locked_by_its_agent(scope, job.change)}
        try:
            together = [job for job in jobs if job.entry.id not in apart]
            ready = self._each(progress.each(f"Writing {len(together):,} files", together), self._prepare)
            new_files = [self._temporary[job.entry.id] for job in ready if job.change.after.kind is Kind.FILE]
            PLATFORM.flush_all([*new_files, *self._made])
            made = self._each(ready, self._swap)
            changed = {top for top, is_whole in self._moved_in.items() if is_whole}
            changed.update(job.entry.target for job in made if not self._moved_in.get(self._top_of(job)))
            PLATFORM.flush_all({path.rpartition("/")[0] or "/" for path in changed})
            made += self._each([*apart.values()], self._swap_alone)
        except OSError as error:
            settling.settle_each(scope.store, [(job.entry, error) for job in jobs])
            raise
        finally:
            for top in {missing[0] for missing in self._missing.values() if missing}:
                shutil.rmtree(self._stage_for(top), ignore_errors=True)
        # The files have changed. If the store cannot take that now, the next holder of the lock tells it.
        with contextlib.suppress(StoreError):
            settling.conclude_all(scope.store, [job.entry for job in made])
            settling.settle_each(scope.store, [one for one in self._failed if one[0].id])
        for job in made:
            job.entry.state = State.APPLIED

    def _each(self, jobs: Iterable[Job], step: Callable[[Job], None]) -> list[Job]:
        """Those for which the step succeeded."""
        done = []
        for job in jobs:
            try:
                step(job)
            except (OSError, HealthdError) as error:
                job.entry.reason = describe(error)
                self._failed.append((job.entry, error))
            else:
                done.append(job)
        return done

    def _look_again(self, job: Job) -> None:
        change, folder = job.change, job.entry.target.rpartition("/")[0]
        # Nothing can be in a folder that is missing, so one look serves all that are to be made there.
        if folder not in self._empty or change.before.kind is not Kind.MISSING:
            look_again(self._scope, change, self._real)
        if folder not in self._missing:
            job.entry.created = self._missing[folder] = swap.missing_folders(change.target)
            self._empty.update([folder] * bool(job.entry.created))

    def _write_ahead(self, jobs: list[Job]) -> None:
        store, backups = self._scope.store, []
        try:
            for change, entry in jobs:
                entry.nonce, entry.is_batched = self._nonce, True
                if change.before.kind is Kind.FILE:
                    backups.append(backup := store.backups.name_for(change.path))
                    store.backups.keep(backup, change.before.data, durable=False)
                    entry.backup = str(backup)
            PLATFORM.flush_all([*map(str, backups), *{str(one.parent) for one in backups}])
            with store.db.transaction():
                # What was just read from the store need not be read again.
                unkept = store.versions.lacking({change.after.sha for change, _ in jobs})
                new = (change for change, _ in jobs if change.after.sha in unkept)
                store.versions.keep_all([change.after for change in new if is_worth_a_copy(self._scope, change)])
                store.journal.save_new([entry for _, entry in jobs])
        except (OSError, StoreError) as error:
            for backup in backups:
                backup.unlink(missing_ok=True)
            raise StoreError(f"It stopped, because a file could not be backed up: {describe(error)}") from None

    def _top_of(self, job: Job) -> str:
        """The outermost folder that has to be made for it, if any."""
        missing = self._missing[job.entry.target.rpartition("/")[0]]
        return missing[0] if missing else ""

    def _prepare(self, job: Job) -> None:
        if top := self._top_of(job):
            stage = self._stage_for(top)
            temporary = stage + job.entry.target[len(top) :]
            if temporary.rpartition("/")[0] not in self._made:
                self._make_folders(job, stage)
        else:
            temporary = swap.temporary_name(job.entry)
        self._temporary[job.entry.id] = temporary
        if job.change.after.kind is not Kind.MISSING:
            swap.prepare(temporary, job.change, durable=False)

    def _make_folders(self, job: Job, top: str) -> None:
        """With `top` in the place of the outermost."""
        missing = self._missing[job.entry.target.rpartition("/")[0]]
        for folder in missing:
            with contextlib.suppress(FileExistsError):
                swap.make_folder(name := top + folder[len(missing[0]) :], self._folder_modes.get(folder, 0o777))
            self._made.add(name)

    def _swap(self, job: Job) -> None:
        if top := self._top_of(job):
            if top not in self._moved_in:
                self._moved_in[top] = swap.move_folder_in(self._stage_for(top), top)
            if self._moved_in[top]:
                return
            # Its agent has made the folder just now, so the files join it one by one.
            look_again(self._scope, job.change)
            self._make_folders(job, top)
        swap.swap(self._temporary[job.entry.id], job.change)

    def _swap_alone(self, job: Job) -> None:
        swap_under_lock(self._scope, job.change, swap.temporary_for(job.entry))
