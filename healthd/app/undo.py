"""Take a change back."""

from collections.abc import Iterable, Iterator

from healthd.app.accept import ACCEPT, take_back
from healthd.app.guard import Guard
from healthd.app.history import journal_entries
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model.report import Action
from healthd.recovery.actions import action_of
from healthd.recovery.settling import settle_all
from healthd.recovery.undo import undo_together
from healthd.remedies.records import TRIAGE_RECORD
from healthd.store import JournalEntry, State

_ELSEWHERE = "changes elsewhere 1"


def undo(session: Session, number: int | None = None, *, force: bool = False) -> list[Action]:
    """One change; or by default the latest change set that is not itself an undo, so that repeating it walks back."""
    settle_all(session.store)
    journal = session.store.journal
    if number is None:
        candidates = filter(_is_undone_by_default, (*journal_entries(session), *_made_elsewhere(session)))
        entry = max(candidates, key=lambda one: one.id, default=None)
        if entry is None:
            raise HealthdError("nothing_to_undo", f"There is no repair to undo in {session.root}.")
        entries = list(filter(_is_undone_by_default, journal.set_of(entry)))
    elif entry := journal.get(number):
        entries = [entry]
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
    actions: dict[Guard, list[Action]] = {}
    guards, last = {}, None
    try:
        for last in changes:
            if last.scope not in guards:
                guards[last.scope] = session.guard_of(last.scope)
            actions.setdefault(guards[last.scope], []).append(action_of(last))
    finally:
        if last and any(guard not in session.guards for guard in actions):
            session.store.notes.put(session.workspace.scope.key, _ELSEWHERE, str(last.id), last.id)
        for guard, of_scope in actions.items():
            guard.examine(slow=False)
            guard.keep_stand_ins_out_of_git()
            guard.publish(of_scope)
        session.tell_daemon()
    return [action for of_scope in actions.values() for action in of_scope]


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
    return entry.state is State.APPLIED and entry.has_undo and entry.undoes is None and entry.remedy != TRIAGE_RECORD
