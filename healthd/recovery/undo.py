"""Take a change back, or bring a version back. Both are changes themselves."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fallbacks.chain import Candidate
from fallbacks.stand_ins import is_stand_in
from healthd.chains.accounts import without_accounts
from healthd.chains.newer_work import NewerWork
from healthd.errors import HealthdError
from healthd.model import Change, FileState, Finding, Kind, Proposal
from healthd.probes.files import ANY_SIZE, read_state
from healthd.recovery.policy import PERSON
from healthd.recovery.writing import new_change_set, require, write
from healthd.store import JournalEntry, State, Version
from healthd.workspace.scope import Scope


def undo_together(scope: Scope, entries: Sequence[JournalEntry], *, force: bool = False) -> list[JournalEntry]:
    """Take back a change set, newest first. If one of its files cannot go back, none does."""
    # A file that the set created, and that is gone again, needs no undoing.
    gone = {one.target for one in entries if one.before.kind == Kind.MISSING and not os.path.lexists(one.target)}
    moot = [one for one in entries if one.target in gone and len(entries) > 1]
    entries = [one for one in entries if one not in moot]
    for entry in {entry.target: entry for entry in reversed(entries)}.values():
        try:
            require(scope, _taking_back(scope, entry, force, "undo"), PERSON)
        except HealthdError as error:
            if len(entries) == 1:
                raise
            rest = (
                f"Nothing was undone, since {len(entries)} changes belong together. `healthd undo ID` takes back one."
            )
            raise HealthdError(error.code, f"{error} {rest}") from None
    for entry in moot:
        scope.store.journal.save(replace(entry, state=State.UNDONE))
    change_set = new_change_set() if len(entries) > 1 else ""
    return [undo(scope, entry, force=force, change_set=change_set) for entry in entries]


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
    if entry.state is not State.APPLIED or not entry.has_undo:
        why = f"it is {entry.state}" if entry.has_undo else f"{entry.remedy} has no undo"
        raise HealthdError("not_undoable", f"Change {entry.id} cannot be undone: {why}.")
    change = _mode_back(entry, force) if entry.mode_only else _content_back(scope, entry, force)
    return Proposal(name, f"Take back change {entry.id} to {scope.show(entry.path)}.", change=change)


def restore(
    scope: Scope,
    path: Path,
    version: Version,
    *,
    force: bool = False,
    is_damaged: bool = False,
    finding: Finding | None = None,
) -> JournalEntry | None:
    """None if the file is that version already. As the repair of a `finding`, it leaves an open wipe open."""
    versions, now = scope.store.versions, read_state(path)
    if now.fingerprint == version.sha:
        return None
    is_kept = any(one.sha == now.fingerprint for one in versions.of(path))
    if now.kind is Kind.FILE and not (force or is_damaged or is_kept or is_stand_in(now.data)):
        raise _edited(path, "healthd last saw it")
    data = versions.read(version.sha)
    resource = scope.inventory.resources.get(str(path))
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
    summary = f"Restore version {version.id} of {scope.show(path)}."
    return write(scope, Proposal("restore", summary, change=change, lost=lost), finding=finding)


def _content_back(scope: Scope, entry: JournalEntry, force: bool) -> Change:
    target = Path(entry.target)
    now = read_state(target, follow=False, limit=ANY_SIZE)
    if now.fingerprint != entry.after.fingerprint and not force:
        raise _edited(entry.path, f"change {entry.id}")
    data = scope.store.backups.read(entry.backup, entry.before.fingerprint) if entry.backup else b""
    if data is None:
        raise HealthdError("no_backup", f"The backup {entry.backup} is gone or altered.")
    before = entry.before.as_state(data)
    if now.kind is Kind.MISSING and before.kind is Kind.MISSING:
        raise HealthdError("not_undoable", f"{entry.path} is gone already.")
    if now.kind is Kind.FILE and before.kind is Kind.FILE:
        # A change of content leaves mode and owner as they are, so any difference is someone's later doing.
        before = replace(before, mode=now.mode, owner=now.owner)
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
