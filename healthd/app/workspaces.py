"""Put a workspace under the daemon's guard, take it out, or pause it."""

import time

from healthd.app.integrate import take_out_of_project
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.learning.database import has_learned
from healthd.learning.lessons import Lessons
from healthd.memory import folder
from healthd.model.change import Change
from healthd.model.codes.files import Damage
from healthd.model.file_state import MISSING
from healthd.model.proposal import Proposal
from healthd.model.report import Action
from healthd.recovery import safe_mode
from healthd.recovery.actions import action_of
from healthd.recovery.git_exclude import exclude_stand_ins
from healthd.recovery.undo import undo
from healthd.recovery.writing import write
from healthd.store.board import scope_id
from healthd.store.journal import Entry, State
from healthd.store.pruning import purge
from healthd.triage import ledger


def register(session: Session) -> None:
    session.store.registry.register(session.root)
    session.tell_daemon()


def forget(session: Session, *, with_history: bool = False) -> list[Action]:
    """Unregister the workspace, and take out the stand-ins and links that healthd put there."""
    store, guard = session.store, session.workspace
    scope = guard.scope
    store.registry.forget(session.root)
    actions = [*safe_mode.put_back_edits(scope, str(session.root)), *take_out_of_project(session)]
    store.registry.set_safe_mode(session.root, False)
    guard.examine(slow=False)
    stand_ins = {one.path: one for one in guard.examination.findings() if one.code.kind == Damage.STAND_IN}
    for entry in store.journal.in_scope(scope.key):
        is_ours = _is_link_to_parent(entry) or (entry.path in stand_ins and entry.undoes is None)
        if entry.state is State.APPLIED and is_ours:
            try:
                actions.append(action_of(undo(scope, entry, name="forget")))
            except HealthdError as error:
                if error.code != "edited_since":
                    raise
            else:
                stand_ins.pop(entry.path, None)
    for path, finding in stand_ins.items():
        if path and finding.state:
            change = Change.replace_entry(path, finding.state, MISSING)
            removal = Proposal("forget", f"Remove the stand-in {scope.show(path)}.", change=change)
            actions.append(action_of(write(scope, removal)))
    exclude_stand_ins(scope, [])
    store.board.remove(scope_id(scope.key))
    if with_history:
        purge(store, scope.key)
        ledger.purge(store.home, scope.key)
        folder.purge(store.home, scope.key)
        if has_learned(store):
            Lessons(store).purge(scope.key)
    session.tell_daemon()
    return actions


def _is_link_to_parent(entry: Entry) -> bool:
    """By its chain, since one made in a mass loss has that name."""
    return any((step["source"], step["result"]) == ("parent", "used") for step in entry.steps)


def pause(session: Session, seconds: float) -> float:
    """Returns when the pause ends. No seconds end one."""
    until = time.time() + seconds if seconds else 0
    for guard in session.guards:
        if guard.scope.root == session.root:
            session.store.registry.pause(guard.scope.key, until)
    session.tell_daemon()
    return until
