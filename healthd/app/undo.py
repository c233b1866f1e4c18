"""Take a change back."""

from healthd.app.guard import Guard
from healthd.app.history import journal_entries
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model.report import Action
from healthd.recovery import undo as undoing
from healthd.recovery.actions import action_of
from healthd.recovery.settling import settle_all
from healthd.remedies.records import TRIAGE_RECORD
from healthd.store import JournalEntry, State


def undo(session: Session, number: int | None = None, *, force: bool = False) -> list[Action]:
    """One change; or by default the latest change set that is not itself an undo, so that repeating it walks back."""
    settle_all(session.store)
    journal = session.store.journal
    if number is None:
        entry = next(filter(_is_undone_by_default, journal_entries(session)), None)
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
    return finish(session, guard, undoing.undo_together(guard.scope, entries, force=force))


def _is_undone_by_default(entry: JournalEntry) -> bool:
    """A line that triage added to a project's error log is not what someone who types `undo` has in mind."""
    return entry.state is State.APPLIED and entry.has_undo and entry.undoes is None and entry.remedy != TRIAGE_RECORD


def finish(session: Session, guard: Guard, entries: list[JournalEntry]) -> list[Action]:
    actions = list(map(action_of, entries))
    guard.examine(slow=False)
    guard.keep_stand_ins_out_of_git()
    guard.publish(actions)
    session.tell_daemon()
    return actions
