"""Declare what is there intended. Where that gives up an earlier copy, it is journalled; any other accept is noted."""

import os
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from healthd.app.session import Session
from healthd.checks.folders import check_folders
from healthd.checks.integrity.check_files import check_files
from healthd.databases import accepting
from healthd.databases.tracking import Database
from healthd.errors import HealthdError
from healthd.model import MISSING, Damage, FileState, Finding, Kind, evidence_in
from healthd.moves.findings import accept_move
from healthd.probes.files import is_within, read_state
from healthd.recovery.consent import fingerprint_of
from healthd.recovery.undo import require_undoable
from healthd.recovery.writing import new_change_set
from healthd.store import JournalEntry, Label, PathMarks, Side, State
from healthd.workspace.lost_folders import LostFolder
from healthd.workspace.scope import Scope

ACCEPT = "accept"
ACCEPTED_FAULTS = "accepted faults 1"
"""The topic of the notes, which are named by the path from the scope's root. Marks alone do not say who put them."""


def accept(session: Session, name: str, seen: Collection[str] = ()) -> list[Path]:
    """Declare the present state of a file, or of all in a folder, intended. Returns the paths that had a finding.

    `seen` holds the fingerprints of the findings that were shown, if any were.
    """
    if accept_move(session.store, session.root, old := Path(os.path.abspath(session.start / name))):
        session.tell_daemon()
        return [old]
    guard, path = session.locate(name)
    scope, store, change_set = guard.scope, session.store, new_change_set()
    resources = [resource for known, resource in scope.inventory.resources.items() if is_within(known, path)]
    judged = [*check_files(scope, resources).values(), *([one] for one in check_folders.run(scope) if _went(one, path))]
    for of_path in judged if seen else ():
        if not any(fingerprint_of(finding) in seen for finding in of_path):
            raise HealthdError("changed", f"{of_path[0].path} has changed since it was shown, so nothing was accepted.")
    findings, began = [of_path[0] for of_path in judged], time.time()
    of_databases: list[Finding] = []

    def was_shown(finding: Finding) -> bool:
        of_databases.append(finding)
        return not seen or fingerprint_of(finding) in seen

    databases = accepting.accept(scope, path, was_shown)
    with store.db.transaction():
        for finding in of_databases:
            _note(scope, finding, MISSING, began)
        for finding in findings:
            assert finding.path is not None
            state = finding.state or read_state(finding.path)
            if finding.code.kind == Damage.WIPED:
                _journal(scope, finding, finding.path, state, change_set, began)
                store.versions.add(scope.key, finding.path, state, None, copy=scope.holds(finding.path.resolve()))
            elif went := _went(finding, path):
                _journal(scope, finding, max(finding.path, path), MISSING, change_set, began)
                for file in went:
                    store.marks.put(scope.key, file, Label.ACCEPTED, Kind.MISSING)
            else:
                _note(scope, finding, state, began)
                if finding.code.kind != Damage.DATA_LOST:
                    store.marks.put(scope.key, finding.path, Label.ACCEPTED, state.fingerprint)
        for one in {path, *(finding.path for finding in findings if finding.path)}:
            for label in (Label.CAVEAT, Label.BREAKER, Label.UNDONE):
                store.marks.clear(one, label)
            store.marks.put(scope.key, one, Label.RESET)
    guard.examine(slow=False)
    guard.publish()
    session.tell_daemon()
    return [*(path if is_within(path, one.path) else one.path for one in findings if one.path), *databases]


def take_back(scope: Scope, entry: JournalEntry) -> JournalEntry:
    """No file changes. The wipe or the loss is open again, so that `recover` can bring back what was lost."""
    require_undoable(entry)
    store, shown = scope.store, scope.show(entry.path)
    is_wipe = entry.before.kind == Kind.FILE
    if is_wipe and not any(one.good and one.at < entry.at for one in store.versions.of(entry.path)):
        raise HealthdError("no_copy", f"The store no longer has {shown} as it was before the wipe.")
    summary = f"Take back the accept of {shown}. `healthd recover` can now bring back what went."
    undoing = JournalEntry(scope.key, entry.path, entry.target, "undo", summary, entry.before, entry.after)
    undoing.undoes, undoing.has_undo, undoing.state = entry.id, False, State.APPLIED
    with store.db.transaction():
        if is_wipe:
            store.versions.demote_since(entry.path, entry.at)
        for file, marks in () if is_wipe else store.marks.in_scope(scope.key).items():
            if is_let_go_by(entry, file, marks):
                store.marks.clear(Path(file), Label.ACCEPTED)
        store.journal.save(replace(entry, state=State.UNDONE))
        store.journal.save(undoing)
    scope.healthy.pop(str(entry.path), None)
    return undoing


def is_let_go_by(entry: JournalEntry, file: str, marks: PathMarks) -> bool:
    mark, is_below = marks.get(Label.ACCEPTED), f"{file}/".startswith((f"{entry.path}/", f"{entry.path}."))
    return mark is not None and mark.value == Kind.MISSING and mark.at >= entry.at and is_below


def _went(finding: Finding, path: Path) -> list[Path]:
    """The files and links of a lost folder that are at or below `path`."""
    lost = evidence_in(finding, LostFolder)
    if lost is None:
        return []
    return [Path(one) for side in lost.tree for one in side if is_within(lost.path, path) or is_within(one, path)]


def _note(scope: Scope, finding: Finding, state: FileState, at: float) -> None:
    """With what the accept ends, so that it can be reopened. Accepting again keeps the note of the first time."""
    assert finding.path is not None
    if finding.code.kind == Damage.ACCEPTED:
        return
    note: dict[str, object] = {"code": finding.code.name, "fault": finding.message, "at": at}
    note["mark"] = state.fingerprint
    if finding.code.kind == Damage.DATA_LOST and (caveat := scope.store.marks.of(finding.path).get(Label.CAVEAT)):
        note["caveat"] = caveat.value
    if database := evidence_in(finding, Database):
        note["database"] = {"signature": database.signature, "full": database.record.full}
    scope.store.notes.put(scope.key, ACCEPTED_FAULTS, os.path.relpath(finding.path, scope.root), note)


def _journal(scope: Scope, finding: Finding, path: Path, state: FileState, change_set: str, at: float) -> None:
    side, summary = Side.of(state), f"Accept {scope.show(path)} as it is."
    entry = JournalEntry(scope.key, path, str(path), ACCEPT, summary, side, side, finding.code.name, finding.message)
    entry.change_set, entry.state, entry.at = change_set, State.APPLIED, at
    scope.store.journal.save(entry)
