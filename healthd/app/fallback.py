"""Enter and leave safe mode."""

from pathlib import Path

from healthd.app.guard import Guard
from healthd.app.session import Session
from healthd.memory.backlog import queued_in
from healthd.model.report import Action, Report
from healthd.recovery import safe_mode
from healthd.recovery.policy import PERSON, Actor
from healthd.recovery.repair import ChangeSets, carry_out
from healthd.recovery.settling import settle_all


def enter_safe_mode(session: Session, actor: Actor = PERSON) -> Report:
    """Asking for safe mode is the consent to its changes, as far as the actor can give any."""
    settle_all(session.store)
    session.store.registry.set_safe_mode(session.root, True)
    actions = {guard: _make_it_start(guard, str(session.root), actor) for guard in session.guards}
    session.tell_daemon()
    return session.publish(actions)


def leave_safe_mode(session: Session) -> Report:
    settle_all(session.store)
    actions = {guard: list(safe_mode.put_back_edits(guard.scope, str(session.root))) for guard in session.guards}
    session.store.registry.set_safe_mode(session.root, False)
    if queued_in(session.workspace.scope):
        from healthd.app.memory import sync

        sync(session, imports=False)
    for guard in session.guards:
        guard.examine()
        guard.keep_stand_ins_out_of_git()
    session.tell_daemon()
    return session.publish(actions)


def _make_it_start(guard: Guard, workspace: str, actor: Actor) -> list[Action]:
    actions, change_sets = [], ChangeSets()
    tried: set[Path | None] = set()
    guard.examine()
    # A config that is back may name more files.
    while findings := [finding for finding in guard.runner.findings() if finding.path not in tried]:
        plans = list(safe_mode.plans_to_start(guard.scope, findings))
        change_sets.note(plans)
        for plan in plans:
            for proposal in plan.proposals or plan.refused[:1]:
                aside = workspace if safe_mode.is_set_aside(plan.finding, proposal) else ""
                actions += carry_out(plan, proposal, actor, change_sets.of(plan, proposal), aside).actions
        tried.update(finding.path for finding in findings)
        guard.examine(slow=False)
    guard.keep_stand_ins_out_of_git()
    return actions
