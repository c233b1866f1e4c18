"""Watch an agent's tool calls, and tell it when it goes round in a loop.

A call that passed costs two `stat`s, and one line more once the session has had a failure. The first two failures
cannot make a loop, so their output is only kept, if it is short and shows no sign of a secret. The third loads the
rules and classifies them all. The rest of healthd loads only when there is something to say or to record.
"""

import os

from healthd.hooks.loop_calls import READERS, Call
from healthd.hooks.loop_trail import DOUBTFUL, EDITED, FAILED, PASSED, STEPS_TO_A_LOOP, Step, Trail, recent
from healthd.system import places
from healthd.triage.command_keys import awaited_path


def on_tool_event(agent: str, event: dict[str, object]) -> str:
    """The text to tell the agent, or nothing."""
    call = Call(event)
    if not call.tool or call.was_interrupted or _is_our_own(call):
        return ""
    home = places.state_home()
    folder = str(event.get("cwd") or os.getcwd())
    trail = Trail(home, f"{agent} {event.get('session_id') or folder} {event.get('agent_id') or ''}")
    is_awaited = os.path.exists(awaited_path(home, call.subject))
    failed = call.has_failed()
    if failed is not False and (step := _failure(call, trail, is_sure=bool(failed), is_awaited=is_awaited)):
        return _on_failure(call, step, trail, folder, is_awaited)
    if failed:
        return ""
    if is_awaited:
        _on_awaited_pass(call, trail, folder)
    if trail.exists():
        trail.add(Step(EDITED if call.is_edit else PASSED, call.key, call.command))
    return ""


def _is_our_own(call: Call) -> bool:
    return "healthd" in call.tool or "healthd triage" in call.command or "healthd attempt" in call.command


def _failure(call: Call, trail: Trail, *, is_sure: bool, is_awaited: bool) -> Step | None:
    output = call.output()
    last = call.command.replace("|", "&&").replace(";", "&&").split("&&")[-1]
    if not output.strip() and READERS.intersection(last.split()[:1]):
        return None
    step = Step(FAILED if is_sure else DOUBTFUL, call.key, call.command, traits="transient" * call.timed_out())
    can_wait = not is_awaited and _failures(recent([*trail.steps(), step])) < STEPS_TO_A_LOOP
    if can_wait and step.keep(call.subject, output):
        return step
    step = _classified(step, call.subject, output)
    return step if step.kind == FAILED else None


def _failures(steps: list[Step]) -> int:
    return sum(step.kind in (FAILED, DOUBTFUL) for step in steps)


def _all_classified(steps: list[Step]) -> list[Step]:
    return [_classified(step, *step.kept()) if step.unread else step for step in steps]


def _classified(step: Step, subject: str, output: str) -> Step:
    from healthd.triage.classify import classify
    from healthd.triage.patterns import Text
    from healthd.triage.rules import TRANSIENT, grammar

    found = classify(output, subject)
    if step.kind == DOUBTFUL and not found.is_plainly_a_failure:
        return Step(PASSED, step.key, step.command, at=str(step.at))
    traits = {
        "transient": found.nature == TRANSIENT or "transient" in step.traits,
        "verdict": found.is_verdict,
        "dependency": found.rule and found.rule.dependency,
        "unclear": found.form == "unclear",
        "waiting": grammar("waiting").search(Text([output[-2000:]])),
    }
    names = " ".join(name for name, holds in traits.items() if holds)
    return Step(FAILED, step.key, step.command, found.signature, names, str(found.extent), str(step.at))


def _on_failure(call: Call, step: Step, trail: Trail, folder: str, is_awaited: bool) -> str:
    trail.add(step)
    steps = trail.steps()
    # Calls that run side by side may have added theirs since.
    own = max((index for index, one in enumerate(steps) if one.at == step.at), default=None)
    steps = recent(steps[: own + 1]) if own is not None else []
    loop = None
    if _failures(steps) >= STEPS_TO_A_LOOP:
        from healthd.hooks.loop_patterns import find_loop

        loop = find_loop(_all_classified(steps))
    if loop is None and not is_awaited:
        return ""
    from healthd.hooks import loop_cases

    if loop is None:
        loop_cases.failed_again(folder, call.output(), call.subject)
        return ""
    return loop_cases.warning(folder, call.output(), call.subject, loop)


def _on_awaited_pass(call: Call, trail: Trail, folder: str) -> None:
    from healthd.hooks import loop_cases
    from healthd.hooks.loop_patterns import actions

    steps = _all_classified(trail.steps())
    failures = [index for index, step in enumerate(steps) if step.kind == FAILED and step.key == call.key]
    since = [step for step in steps[failures[-1] :] if step.kind != FAILED] if failures else []
    loop_cases.passed(folder, call.subject, actions(since))
