"""Put a workspace under the daemon's guard, take it out, or pause it."""

import time
from pathlib import Path

from healthd.app.diagnose import diagnose
from healthd.app.integrate import take_out_of_project
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.learning.lessons import Lessons, has_learned
from healthd.memory.state import purge as purge_memory
from healthd.model import MISSING, Change, Damage, Proposal
from healthd.model.report import Action, Report
from healthd.recovery import safe_mode
from healthd.recovery.actions import action_of
from healthd.recovery.undo import undo
from healthd.recovery.writing import write
from healthd.store import JournalEntry, State, Store, scope_id
from healthd.store.pruning import purge
from healthd.system import progress
from healthd.system.waiting import wait_until
from healthd.triage import ledger
from healthd.workspace.excludes import exclude_stand_ins
from healthd.workspace.scope import HOME_KEY, Scope

_FIRST_PASS_SECONDS, _REPAIR_SECONDS, _LOOK_EVERY_SECONDS = 60, 3, 0.1


def register(session: Session) -> None:
    session.store.registry.register(session.root)
    session.workspace.whereabouts.note()
    session.tell_daemon()


def hand_over(session: Session) -> Report:
    """Register the workspace, and report on it as it is once a running daemon has made its first repairs."""
    store, scope = session.store, session.workspace.scope
    latest = max((entry.id for entry in store.journal.in_scope(scope.key, limit=1)), default=0)
    register(session)
    with progress.doing("Waiting for the daemon"):
        _await_repairs(session)
    report, entries = diagnose(session), reversed(store.journal.in_scope(scope.key, after=latest))
    return report.with_actions([action_of(entry) for entry in entries if entry.state is State.APPLIED])


def _await_repairs(session: Session) -> None:
    """Not for long, since the daemon leaves alone what is in use, or has changed in the last half minute."""
    guard, status_files = session.workspace, session.store.status_files

    def has_nothing_to_do() -> bool:
        if status_files.daemon() is None:
            return True
        guard.examine(slow=False)
        return all(plan.asks(proposal) for plan in guard.plans() for proposal in plan.recommended)

    def guards_it() -> bool:
        daemon = status_files.daemon() or {}
        return bool(daemon.get("ready")) and str(session.root) in daemon.get("workspaces", ())

    if wait_until(lambda: guards_it() or has_nothing_to_do(), _FIRST_PASS_SECONDS, _LOOK_EVERY_SECONDS):
        wait_until(has_nothing_to_do, _REPAIR_SECONDS, _LOOK_EVERY_SECONDS)


def forget(session: Session, *, with_history: bool = False) -> list[Action]:
    """Unregister the workspace, and take out the stand-ins and links that healthd put there."""
    session.store.registry.forget(session.root)
    actions = take_out(session)
    if with_history:
        _purge(session.store, session.workspace.scope.key)
    if with_history and (home := home_of(session)):
        actions += _purge_home(home)
    session.tell_daemon()
    return actions


def take_out(session: Session) -> list[Action]:
    """All that healthd has put into the workspace."""
    store, guard = session.store, session.workspace
    scope = guard.scope
    actions = [*safe_mode.put_back_edits(scope, str(session.root)), *take_out_of_project(session)]
    store.registry.set_safe_mode(session.root, False)
    guard.examine(slow=False)
    stand_ins = {one.path: one for one in guard.runner.findings() if one.code.kind == Damage.STAND_IN}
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
    store.status_files.remove(scope_id(scope.key))
    return actions


def _is_link_to_parent(entry: JournalEntry) -> bool:
    """Told by its steps, since a link that was made in a mass loss is recorded as `restore-many`."""
    return any((step["source"], step["result"]) == ("parent", "used") for step in entry.steps)


def home_of(session: Session) -> Scope | None:
    """The scope of the agents' user-level files, if the session's workspace is the home itself."""
    return next((one.scope for one in session.guards if one.scope.is_home and one.scope.root == session.root), None)


def put_back_home_edits(home: Scope) -> list[Action]:
    """Of an edit that safe mode has set aside, for whichever workspace, the history holds the only copy."""
    owners = {entry.set_aside_for for entry in home.store.journal.in_scope(HOME_KEY)} - {""}
    return [action for owner in sorted(owners) for action in safe_mode.put_back_edits(home, owner)]


def _purge_home(home: Scope) -> list[Action]:
    actions = put_back_home_edits(home)
    _purge(home.store, HOME_KEY)
    # This tells a running daemon that its copies are gone.
    home.store.registry.forget(HOME_KEY)
    return actions


def _purge(store: Store, key: Path) -> None:
    for entry in store.journal.in_scope(key):
        if entry.set_aside_for and entry.state is State.APPLIED:
            message = (
                f"The history holds the only copy of an edit to {entry.path}, which could not be put back just now."
            )
            raise HealthdError("in_use", f"{message} Nothing was deleted. Run the command again when the file is free.")
    purge(store, key)
    ledger.purge(store.home, key)
    purge_memory(store.home, key)
    if has_learned(store):
        Lessons(store).purge(key)


def pause(session: Session, seconds: float) -> float:
    """Returns the time at which the pause ends. With 0 seconds it ends now."""
    until = time.time() + seconds if seconds else 0
    for guard in session.guards:
        if guard.scope.root == session.root:
            session.store.registry.pause(guard.scope.key, until)
    session.tell_daemon()
    return until
