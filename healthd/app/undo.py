"""Take a change back."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.app.accept import ACCEPT, take_back
from healthd.app.guard import Guard
from healthd.app.history import journal_entries
from healthd.app.report_handlers.briefing import post_news
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model import Kind
from healthd.model.report import Action
from healthd.recovery.actions import action_of
from healthd.recovery.settling import settle_all
from healthd.recovery.undo import undo_together
from healthd.remedies.records import TRIAGE_RECORD
from healthd.store import JournalEntry, State, StoreError, scope_id
from healthd.system import progress
from healthd.workspace.scope import Scope

_ELSEWHERE = "changes elsewhere 1"
_MANY = 500


def undo(session: Session, number: int | None = None, *, force: bool = False, whole: bool = False) -> list[Action]:
    """One change; or by default the latest change set that is not itself an undo, so that repeating it walks back.

    With `whole`, the rest of the named change's set is taken back with it.
    """
    settle_all(session.store)
    journal = session.store.journal
    if number is None:
        candidates = filter(_is_undone_by_default, (*journal_entries(session), *_made_elsewhere(session)))
        entry = max(candidates, key=lambda one: one.id, default=None)
        if entry is None:
            raise HealthdError("nothing_to_undo", f"There is no repair to undo in {session.root}.")
        entries = list(filter(_is_undone_by_default, journal.set_of(entry)))
    elif entry := journal.get(number):
        of_set = journal.set_of(entry) if whole else ()
        entries = [one for one in of_set if one.state is State.APPLIED and one.has_undo] or [entry]
        is_near = any(guard.scope.key == entry.scope for guard in session.guards)
        if not is_near and all(one.id != number for one in _made_elsewhere(session)):
            raise HealthdError("no_such_change", f"Change {entry.id} was made in {entry.scope}. Undo it from there.")
    else:
        raise HealthdError("no_such_change", f"There is no change {number}. `healthd history` lists them.")
    if entry.remedy == ACCEPT:
        return finish(session, (take_back(session.guard_of(one.scope).scope, one) for one in entries))
    return finish(session, undo_together(entries, lambda key: session.guard_of(key).scope, force=force))


def finish(session: Session, changes: Iterable[JournalEntry]) -> list[Action]:
    """Make the changes, and look at each scope that they touch, even if they stop half way."""
    made: dict[Path, list[JournalEntry]] = {}
    actions = []
    try:
        with progress.doing("Putting files back"):
            for entry in changes:
                made.setdefault(entry.scope, []).append(entry)
    finally:
        for key, entries in made.items():
            guard, of_scope = session.guard_of(key), list(map(action_of, entries))
            if guard not in session.guards:
                session.store.notes.put(session.workspace.scope.key, _ELSEWHERE, str(entries[-1].id), entries[-1].id)
            _look_at(guard, entries, of_scope)
            actions += of_scope
        session.tell_daemon()
    return actions


def _look_at(guard: Guard, entries: list[JournalEntry], actions: list[Action]) -> None:
    scope = guard.scope
    if len(entries) < _MANY or not _are_as_last_seen(scope, entries):
        guard.examine(slow=False)
        guard.keep_stand_ins_out_of_git()
        guard.publish(actions)
        return
    # Reading them all again would take as long as restoring them did, and add nothing to the history.
    with contextlib.suppress(StoreError):
        scope.store.deletions.end(scope.outline.gone.intersection(str(one.path) for one in entries))
    scope.record_folders(scope.inventory, [str(one.path) for one in entries if one.after.kind == Kind.LINK])
    scope.store.status_files.remove(scope_id(scope.key))
    post_news(scope, actions)


def _are_as_last_seen(scope: Scope, entries: list[JournalEntry]) -> bool:
    newest = scope.store.versions.newest_hashes(scope.key)
    if not scope.store.marks.in_scope(scope.key).keys().isdisjoint(str(one.path) for one in entries):
        return False
    files = (one for one in entries if one.after.kind != Kind.LINK)
    return all(one.before.kind == Kind.MISSING and newest.get(str(one.path)) == one.after.fingerprint for one in files)


def _made_elsewhere(session: Session) -> Iterator[JournalEntry]:
    """What commands that were run in this workspace did in others."""
    store, key = session.store, session.workspace.scope.key
    for name, number in store.notes.on(key, _ELSEWHERE).items():
        if entry := store.journal.get(number):
            yield from store.journal.set_of(entry)
        else:
            store.notes.clear(key, _ELSEWHERE, name)


def _is_undone_by_default(entry: JournalEntry) -> bool:
    """A line that triage added to a project's error log is not what someone who types `undo` has in mind."""
    is_open = entry.state is State.APPLIED and entry.has_undo and entry.undoes is None
    return is_open and entry.remedy not in (TRIAGE_RECORD, "undo")
