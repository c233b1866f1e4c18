"""Enter and leave safe mode."""

from pathlib import Path

from healthd.app.guard import Guard
from healthd.app.session import Session
from healthd.memory.backlog import queued_in
from healthd.model.report import Action, Report
from healthd.recovery import safe_mode
from healthd.recovery.repair import as_action, carry_out
from healthd.recovery.settling import settle_all
from healthd.recovery.swap import Overtaken


def enter_safe_mode(session: Session) -> Report:
    settle_all(session.store)
    session.store.registry.set_safe_mode(session.root, True)
    actions = {guard: _make_it_start(guard, str(session.root)) for guard in session.guards}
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


def _make_it_start(guard: Guard, workspace: str) -> list[Action]:
    actions = []
    tried: set[Path | None] = set()
    guard.examine()
    # A config that is back may name more files.
    while findings := [finding for finding in guard.examination.findings() if finding.path not in tried]:
        for plan in safe_mode.plans_to_start(guard.scope, findings):
            aside = workspace if safe_mode.is_an_edit(plan.finding) else ""
            try:
                actions.append(carry_out(plan, plan.proposals[0], set_aside_for=aside))
            except Overtaken as error:
                if error.code == "in_use":
                    actions.append(as_action(plan, plan.proposals[0], "failed", str(error)))
        tried.update(finding.path for finding in findings)
        guard.examine(slow=False)
    guard.keep_stand_ins_out_of_git()
    return actions
