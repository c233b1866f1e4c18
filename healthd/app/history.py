"""Versions and repairs: look at them, take one back, bring one back, or accept what is there."""

import datetime
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from fallbacks.formats import Format, LimitError
from fallbacks.salvaging import Salvage, merge_cut, salvage
from healthd.app.guard import Guard
from healthd.app.session import Session
from healthd.chains.file_chain import FileChain
from healthd.checks.integrity.check_files import check_file, check_files
from healthd.errors import HealthdError
from healthd.model import Change, Damage, Finding, Kind, Resource
from healthd.model.codes.files import BROKEN
from healthd.model.report import Action
from healthd.probes.files import is_within, read_state
from healthd.recovery import undo as undoing
from healthd.recovery.actions import action_of, diff_of
from healthd.recovery.consent import fingerprint_of
from healthd.recovery.settling import settle_all
from healthd.remedies.records import TRIAGE_RECORD
from healthd.store import JournalEntry, Label, State, Version
from healthd.workspace.scope import Scope
from healthd.workspace.validity import accepted_suspects, fault_in


def timestamp(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat(timespec="milliseconds")


def history(session: Session, name: str | None = None, limit: int = 50) -> dict[str, Any]:
    """Newest first."""
    store = session.store
    settle_all(store)
    path = session.locate(name)[1] if name else None
    if path and not path.is_dir():
        entries = store.journal.of(path)
    elif path:
        entries = [entry for entry in _entries(session) if is_within(entry.path, path)]
    else:
        entries = _entries(session, limit)
    return {
        "workspace": str(session.root),
        "path": path and str(path),
        "repairs": [_describe_entry(entry) for entry in entries[:limit]],
        "versions": [_describe_version(version) for version in store.versions.of(path)[:limit]] if path else [],
    }


def undo(session: Session, number: int | None = None, *, force: bool = False) -> list[Action]:
    """One change; or by default the latest change set that is not itself an undo, so that repeating it walks back."""
    settle_all(session.store)
    journal = session.store.journal
    if number is None:
        entry = next(filter(_is_undone_by_default, _entries(session)), None)
        if entry is None:
            raise HealthdError("nothing_to_undo", f"There is no repair to undo in {session.root}.")
        entries = list(filter(_is_undone_by_default, journal.set_of(entry)))
    elif entry := journal.get(number):
        entries = [entry]
    else:
        raise HealthdError("no_such_change", f"There is no change {number}. `healthd history` lists them.")
    guard = next((guard for guard in session.guards if guard.scope.key == entry.scope), None)
    if guard is None:
        raise HealthdError("no_such_change", f"Change {entry.id} was made in {entry.scope}. Undo it from there.")
    return _finish(session, guard, undoing.undo_together(guard.scope, entries, force=force))


def restore(session: Session, name: str, number: int | None = None, *, force: bool = False) -> Action | None:
    """None if the file is that version already."""
    settle_all(session.store)
    guard, path = session.locate(name)
    scope, versions = guard.scope, session.store.versions.of(path)
    resource = scope.inventory.resources.get(str(path))
    version = next((one for one in versions if (one.good if number is None else one.id == number)), None)
    if version is None and number is None and versions and not os.path.lexists(path):
        # Its agent refused every version, and the newest is still better than no file.
        version = versions[0]
    if version is None:
        which = "good copy" if number is None else f"version {number}"
        raise HealthdError("no_copy", f"healthd has no {which} of {path}.")
    damage = None
    # Only where the suspected wipe is itself what lies there does the user ask for the version before it.
    if resource and number is None:
        newer = next(accepted_suspects(scope, resource, versions, version.seen_at), None)
        if newer and (damage := _damage_to(scope, resource)):
            version = newer
    damaged = resource is not None and _is_damaged(resource, version)
    entry = undoing.restore(scope, path, version, force=force, is_damaged=damaged, finding=damage)
    return _finish(session, guard, [entry])[0] if entry else None


def accept(session: Session, name: str, seen: Collection[str] = ()) -> list[Path]:
    """Declare the present state of a file, or of all in a folder, intended. Returns the files that had a finding.

    `seen` holds the fingerprints of the findings that were shown, if any were.
    """
    guard, path = session.locate(name)
    scope, store = guard.scope, session.store
    resources = [resource for known, resource in scope.inventory.resources.items() if is_within(known, path)]
    judged = check_files(scope, resources)
    for known, of_path in judged.items() if seen else ():
        if not any(fingerprint_of(finding) in seen for finding in of_path):
            raise HealthdError("changed", f"{known} has changed since it was shown, so nothing was accepted.")
    findings = [of_path[0] for of_path in judged.values()]
    with store.db.transaction():
        for finding in findings:
            assert finding.path is not None
            state = finding.state or read_state(finding.path)
            if finding.code.kind == Damage.WIPED:
                store.versions.add(scope.key, finding.path, state, None, copy=scope.holds(finding.path.resolve()))
            elif finding.code.kind != Damage.DATA_LOST:
                store.marks.put(scope.key, finding.path, Label.ACCEPTED, state.fingerprint)
        for one in {path, *(finding.path for finding in findings if finding.path)}:
            for label in (Label.CAVEAT, Label.BREAKER, Label.UNDONE):
                store.marks.clear(one, label)
            store.marks.put(scope.key, one, Label.RESET)
    guard.examine(slow=False)
    guard.publish()
    session.tell_daemon()
    return [finding.path for finding in findings if finding.path]


def salvage_with_history(session: Session, path: Path, format: Format | None, *, is_cut: bool) -> Salvage:
    """The file is read in the format that its layout declares, unless one is given."""
    guard, known = session.locate(str(path))
    resource, state = guard.scope.inventory.resources.get(str(known)), read_state(known)
    if state.kind is not Kind.FILE:
        raise HealthdError("unreadable", f"Cannot read {path}: {state.problem or 'it is missing'}.")
    good = resource and not resource.traits.secret and FileChain(guard.scope, resource, state).earlier_version()
    if not resource or not good:
        raise HealthdError("no_copy", f"healthd has no earlier good copy of {path}.")
    merge = merge_cut if is_cut else salvage
    return merge(state.data, format or resource.format, good.data, never_restore=resource.traits.account_keys)


def _describe_entry(entry: JournalEntry) -> dict[str, Any]:
    return {
        **action_of(entry).model_dump(exclude={"diff", "seconds", "fingerprint"}),
        "outcome": str(entry.state),
        "reason": entry.reason,
        "time": timestamp(entry.at),
        "fault": entry.fault,
        "by": "daemon" if entry.by_daemon else "command",
        "undoes": entry.undoes and str(entry.undoes),
        "change_set": entry.change_set or None,
        "has_undo": entry.has_undo,
    }


def _describe_version(version: Version) -> dict[str, Any]:
    return {
        "id": str(version.id),
        "path": version.path,
        "time": timestamp(version.at),
        "size": version.size,
        "sha256": version.sha,
        "good": version.good,
    }


def _entries(session: Session, limit: int = -1) -> list[JournalEntry]:
    entries = [entry for guard in session.guards for entry in session.store.journal.in_scope(guard.scope.key, limit)]
    return sorted(entries, key=lambda entry: -entry.id)


def _is_undone_by_default(entry: JournalEntry) -> bool:
    """A line that triage added to a project's error log is not what someone who types `undo` has in mind."""
    return entry.state is State.APPLIED and entry.has_undo and entry.undoes is None and entry.remedy != TRIAGE_RECORD


def _damage_to(scope: Scope, resource: Resource) -> Finding | None:
    findings = check_file(scope, resource)
    return next((one for one in findings if one.code.kind in (*BROKEN, Damage.DELETED)), None)


def _is_damaged(resource: Resource, version: Version) -> bool:
    state = read_state(resource.path)
    try:
        return state.kind is Kind.FILE and (len(state.data) * 2 < version.size or bool(fault_in(resource, state.data)))
    except LimitError:
        return False


def _finish(session: Session, guard: Guard, entries: list[JournalEntry]) -> list[Action]:
    actions = list(map(action_of, entries))
    guard.examine(slow=False)
    guard.keep_stand_ins_out_of_git()
    guard.publish(actions)
    session.tell_daemon()
    return actions


def diff_of_entry(session: Session, number: int) -> str:
    """What a change did to its file, with secrets masked."""
    store = session.store
    entry = store.journal.get(number)
    if entry is None or all(guard.scope.key != entry.scope for guard in session.guards):
        raise HealthdError("no_such_change", f"There is no change {number} in {session.root}.")
    before, after = entry.before, entry.after
    old = store.backups.read(entry.backup or "", before.fingerprint) if before.kind == Kind.FILE else b""
    new = store.versions.read(after.fingerprint) if after.kind == Kind.FILE else b""
    if old is None or new is None:
        raise HealthdError("no_copy", f"The store no longer has both sides of change {number}.")
    return diff_of(
        Change(entry.path, Path(entry.target), before.as_state(old), after.as_state(new), mode_only=entry.mode_only)
    )
