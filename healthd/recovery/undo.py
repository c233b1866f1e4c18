"""Take a change back, or bring a version back. Both are changes themselves."""

import itertools
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fallbacks.chain import Candidate
from fallbacks.stand_ins import is_stand_in
from healthd.chains.accounts import without_accounts
from healthd.chains.newer_work import NewerWork
from healthd.databases.restoring import before_undo, database_of, with_side_files
from healthd.errors import HealthdError
from healthd.model import MISSING, Change, FileState, Kind, Proposal
from healthd.model.wording import spoken
from healthd.probes.files import ANY_SIZE, read_state
from healthd.recovery import renames
from healthd.recovery.policy import PERSON
from healthd.recovery.settling import remove_empty
from healthd.recovery.writing import new_change_set, require, write, write_batch
from healthd.store import JournalEntry, State, Version
from healthd.workspace.scope import Scope


def undo_together(
    entries: Sequence[JournalEntry], scope_of: Callable[[Path], Scope], *, force: bool = False
) -> Iterator[JournalEntry]:
    """Take back a change set, newest first. If one of its files cannot go back, none does."""
    entries = with_side_files(scope_of(entries[0].scope), entries)
    of_databases = [one for one in entries if database_of(one.path) or database_of(one.target)]
    change_set = new_change_set() if len(entries) > 1 or of_databases else ""
    # No log may stay beside a file that it does not belong to.
    in_the_way = [
        (scope_of(key), change)
        for key, some in itertools.groupby(of_databases, lambda one: one.scope)
        for change in before_undo(scope_of(key), list(some), force=force)
    ]
    cleared = {str(change.target) for _, change in in_the_way}
    # A file that the set created, and that is gone again, needs no undoing.
    gone = {one.target for one in entries if one.before.kind == Kind.MISSING and not os.path.lexists(one.target)}
    moot = {one.id: one for one in entries if one.target in gone and len(entries) > 1}
    entries = [one for one in entries if one.id not in moot]
    alone = [one for one in of_databases if one.id not in moot]
    others = [one for one in entries if one not in alone]
    is_batch = len(others) > 1 and all(one.is_batched for one in others)
    alone = alone if is_batch else list(entries)
    try:
        proposals = _as_batches(others, scope_of, force) if is_batch else []
        for entry in {entry.target: entry for entry in reversed(alone)}.values():
            scope = scope_of(entry.scope)
            require(scope, _taking_back(scope, entry, force or entry.target in cleared, "undo"), PERSON)
        for scope, proposal, _ in proposals:
            require(scope, proposal, PERSON)
    except HealthdError as error:
        if len(entries) == 1:
            raise
        rest = f"Nothing was undone, since {len(entries):,} changes belong together. `healthd undo ID` takes back one."
        raise HealthdError(error.code, f"{error} {rest}") from None
    for entry in list(moot.values())[:1]:
        scope_of(entry.scope).store.journal.set_state(moot.values(), State.UNDONE)
    for scope, change in in_the_way:
        summary = f"Remove {scope.show(change.path)}, which belongs to a database that is taken back."
        yield write(scope, Proposal("undo", summary, change=change), change_set=change_set)
    for entry in alone:
        yield undo(scope_of(entry.scope), entry, force=force, change_set=change_set)
    for scope, proposal, ids in proposals:
        yield from write_batch(scope, proposal, PERSON, change_set=change_set, undoes=ids)
    # The change that made a folder may have been one of those that needed no undoing.
    remove_empty(sorted({folder for one in moot.values() for folder in one.created}))


def _as_batches(
    entries: Sequence[JournalEntry], scope_of: Callable[[Path], Scope], force: bool
) -> list[tuple[Scope, Proposal, list[int]]]:
    """For each scope, what takes its changes back, and their ids."""
    made, batches = {folder for one in entries for folder in one.created}, []
    made.update(one.target for one in entries if (one.before.kind, one.after.kind) == (Kind.MISSING, Kind.LINK))
    for key, group in itertools.groupby(entries, lambda one: one.scope):
        scope, some = scope_of(key), list(group)
        changes = tuple(_change_back(scope, one, force, made) for one in some)
        summary = f"Take back {len(some):,} changes: {some[0].summary}"
        batches.append((scope, Proposal("undo", summary, also=changes, is_batch=True), [one.id for one in some]))
    return batches


def undo(
    scope: Scope, entry: JournalEntry, *, force: bool = False, name: str = "undo", change_set: str = ""
) -> JournalEntry:
    return write(
        scope,
        _taking_back(scope, entry, force, name),
        undoes=entry.id,
        change_set=change_set,
        still_wanted=lambda: (scope.store.journal.get(entry.id) or entry).state is State.APPLIED,
    )


def _taking_back(scope: Scope, entry: JournalEntry, force: bool, name: str) -> Proposal:
    change = _change_back(scope, entry, force)
    return Proposal(name, f"Take back change {entry.id} to {scope.show(entry.path)}.", change=change)


def require_undoable(entry: JournalEntry) -> None:
    if entry.state is not State.APPLIED or not entry.has_undo:
        why = f"it is {entry.state}" if entry.has_undo else f"{entry.remedy} has no undo"
        raise HealthdError("not_undoable", f"Change {entry.id} cannot be undone: {why}.")


def _change_back(scope: Scope, entry: JournalEntry, force: bool, made: Collection[str] = ()) -> Change:
    """`made` are the folders and links that go when the rest of its set is taken back."""
    require_undoable(entry)
    if entry.source:
        return renames.back(scope.store, entry, force)
    return _mode_back(entry, force) if entry.mode_only else _content_back(scope, entry, force, made)


def restoring(
    scope: Scope, path: Path, version: Version, *, force: bool = False, is_damaged: bool = False
) -> Proposal | None:
    """None if the file is that version already."""
    versions, now = scope.store.versions, read_state(path)
    if now.fingerprint == version.sha:
        return None
    is_kept = any(one.sha == now.fingerprint for one in versions.of(path))
    if now.kind is Kind.FILE and not (force or is_damaged or is_kept or is_stand_in(now.data)):
        raise _edited(path, "healthd last saw it")
    data = versions.read(version.sha)
    resource = scope.resources_of([str(path)]).get(str(path))
    lost: tuple[str, ...] = ()
    if resource and data is not None:
        candidate = without_accounts(resource, Candidate(data, "last_good"), now.data)
        newer = NewerWork(scope, resource, candidate).find([])
        data, lost = candidate.data, (*candidate.lost, *(one.text for one in newer))
    if (
        version.link is not None
        and now.kind is Kind.MISSING
        and now.link is None
        and (data is None or read_state(path.parent / version.link).fingerprint == version.sha)
    ):
        change = Change.replace_entry(path, now, FileState(Kind.LINK, link=version.link))
    elif data is None:
        raise HealthdError("no_copy", f"The store has no copy of version {version.id} of {path}.")
    else:
        change = Change.write(path, now, data, version.as_state())
    summary = f"Restore version {version.id} of {scope.show(path)}, from {spoken(version.seen_at)}."
    return Proposal("restore", summary, change=change, lost=lost)


def _content_back(scope: Scope, entry: JournalEntry, force: bool, made: Collection[str]) -> Change:
    target = Path(entry.target)
    gives_way = entry.after.kind == Kind.MISSING and any(str(one) in made for one in (target, *target.parents))
    now = MISSING if gives_way else read_state(target, follow=False, limit=ANY_SIZE)
    if now.fingerprint != entry.after.fingerprint and not force:
        raise _edited(entry.path, f"change {entry.id}")
    data = scope.store.backups.read(entry.backup, entry.before.fingerprint) if entry.backup else b""
    if data is None:
        raise HealthdError("no_backup", f"The backup {entry.backup} is gone or altered.")
    before = entry.before.as_state(data)
    if now.kind is Kind.MISSING and before.kind is Kind.MISSING:
        raise HealthdError("not_undoable", f"{entry.path} is gone already.")
    if now.kind is Kind.FILE and before.kind is Kind.FILE:
        # Any difference from how the change left them is someone's later doing.
        before = replace(before, mode=before.mode if now.mode == entry.after.mode else now.mode, owner=now.owner)
    return Change(entry.path, target, now, before)


def _mode_back(entry: JournalEntry, force: bool) -> Change:
    was = entry.before.as_state()
    change = Change.set_mode(entry.path, os.stat(entry.target), was.mode or 0, was.owner)
    if change.before.mode != entry.after.mode and not force:
        raise _edited(entry.path, f"change {entry.id}")
    return change


def _edited(path: Path, since: str) -> HealthdError:
    message = f"{path} has been edited since {since}, so it was left alone. With --force it is backed up and replaced."
    return HealthdError("edited_since", message)
