"""Enter and leave safe mode."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from healthd.app.guard import Guard
from healthd.app.session import Session
from healthd.memory.backlog import queued_in
from healthd.model import Finding
from healthd.model.codes.services import LEFT_DOWN
from healthd.model.report import Action, Report
from healthd.recovery import safe_mode
from healthd.recovery.actions import action_of
from healthd.recovery.policy import PERSON, Actor
from healthd.recovery.repair import ChangeSets, carry_out
from healthd.recovery.settling import settle_all

_MOST_ROUNDS = 50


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


def set_aside(session: Session) -> list[dict[str, Any]]:
    """What leaving safe mode would put back, oldest first. A file that was changed twice is listed for each change."""
    query = """SELECT id FROM journal WHERE scope = ? AND state = 'applied'
        AND json_extract(details, '$.set_aside_for') NOT NULL ORDER BY id"""
    store = session.store
    numbers = [number for guard in session.guards for (number,) in store.db.rows(query, guard.scope.key)]
    return [
        {**action_of(entry).model_dump(include={"id", "path", "summary", "backup"}), "fault": entry.fault}
        for entry in filter(None, map(store.journal.get, numbers))
        if entry.set_aside_for == str(session.root)
    ]


def _make_it_start(guard: Guard, workspace: str, actor: Actor) -> list[Action]:
    actions, change_sets = [], ChangeSets()
    tried: set[tuple[Path | None, str]] = set()
    aside_now: set[Path | None] = set()
    guard.examine()
    # A config that is back may name more files, and an agent may name one fault at a time.
    for _ in range(_MOST_ROUNDS):
        findings = [finding for finding in guard.runner.findings() if _key(finding) not in tried]
        plans = list(safe_mode.plans_to_start(guard.scope, findings))
        change_sets.note(plans)
        for plan in plans:
            for proposal in plan.proposals or plan.refused[:1]:
                # Once a file is set aside, each later change has to be taken back before that one can be.
                if safe_mode.is_set_aside(plan.finding, proposal):
                    aside_now.add(plan.finding.path)
                aside = workspace if plan.finding.path in aside_now else ""
                actions += [
                    _told_as_set_aside(action) if aside and action.outcome == "applied" else action
                    for action in carry_out(plan, proposal, actor, change_sets.of(plan, proposal), aside).actions
                ]
        tried.update(map(_key, findings))
        if not plans:
            break
        guard.examine(slow=False)
        guard.follow_up()
    actions += _start_what_was_left_down(guard, actor)
    guard.keep_stand_ins_out_of_git()
    told = {action.path for action in actions if action.outcome != "applied"}
    left = filter(safe_mode.is_in_the_way, guard.runner.findings())
    return actions + [_not_helped(guard, finding) for finding in left if str(finding.path) not in told]


def _start_what_was_left_down(guard: Guard, actor: Actor) -> Iterator[Action]:
    for plan in guard.plans([one for one in guard.runner.findings() if one.code is LEFT_DOWN]):
        for proposal in plan.proposals or plan.refused[:1]:
            yield from carry_out(plan, proposal, actor).actions
            guard.follow_up()


def _key(finding: Finding) -> tuple[Path | None, str]:
    """An agent's config is tried again once it has changed, and any other file only once."""
    is_judged = finding.resource is not None and finding.resource.traits.acceptance is not None
    return finding.path, f"{finding.code.name} {finding.state.fingerprint}" if is_judged and finding.state else ""


def _told_as_set_aside(action: Action) -> Action:
    said = "What was there is set aside until `healthd fallback --off`."
    return action.model_copy(update={"summary": f"{action.summary} {said}"}) if action.backup else action


def _not_helped(guard: Guard, finding: Finding) -> Action:
    assert finding.path is not None
    return Action(
        remedy="safe-mode",
        outcome="failed",
        path=str(finding.path),
        code=finding.code.name,
        summary=f"Safe mode could not help {guard.scope.show(finding.path)}.",
        reason="healthd has no good copy of it, no correction, and no stand-in that would serve.",
    )
