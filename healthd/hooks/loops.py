"""Watch an agent's tool calls, and tell it when it goes round in a loop.

A call that passed costs two `stat`s, and one line more once the session has had a failure. A failure is classified
with the standard library alone. The rest of healthd loads only when there is something to say or to record.
"""

import os

from healthd import places
from healthd.hooks.loop_calls import READERS, Call
from healthd.hooks.loop_trail import EDITED, FAILED, PASSED, Step, Trail
from healthd.triage.marks import command_key, mark_path


def on_tool_event(agent: str, event: dict[str, object]) -> str:
    """The text to tell the agent, or nothing."""
    call = Call(event)
    if not call.tool or call.was_interrupted or _is_our_own(call):
        return ""
    home = places.state_home()
    folder = str(event.get("cwd") or os.getcwd())
    trail = Trail(home, f"{agent} {event.get('session_id') or folder} {event.get('agent_id') or ''}")
    is_awaited = os.path.exists(mark_path(home, call.subject))
    failed = call.verdict()
    if failed is not False and (step := _failure(call, is_sure=bool(failed))):
        return _on_failure(call, step, trail, folder, is_awaited)
    if failed:
        return ""
    if is_awaited:
        _on_awaited_pass(call, trail, folder)
    if trail.exists():
        trail.add(Step(EDITED if call.is_edit else PASSED, command_key(call.command), call.command))
    return ""


def _is_our_own(call: Call) -> bool:
    return "healthd" in call.tool or "healthd triage" in call.command or "healthd attempt" in call.command


def _failure(call: Call, *, is_sure: bool) -> Step | None:
    output = call.output()
    steps = call.command.replace("|", "&&").replace(";", "&&").split("&&")
    if not output.strip() and any(READERS.intersection(step.split()[:1]) for step in steps[-1:]):
        return None
    from healthd.triage.classify import classify
    from healthd.triage.patterns import Text
    from healthd.triage.rules import TRANSIENT, grammar

    found = classify(output, call.subject)
    if not is_sure and not found.is_plainly_a_failure:
        return None
    traits = {
        "transient": found.nature == TRANSIENT,
        "verdict": found.is_verdict,
        "dependency": found.rule and found.rule.dependency,
        "unclear": found.form == "unclear",
        "waiting": grammar("waiting").search(Text([output[-2000:]])),
    }
    names = " ".join(name for name, holds in traits.items() if holds)
    return Step(FAILED, command_key(call.command), call.command, found.signature, names, str(found.extent))


def _on_failure(call: Call, step: Step, trail: Trail, folder: str, is_awaited: bool) -> str:
    from healthd.hooks.loop_patterns import find_loop

    trail.add(step)
    steps = trail.steps()
    # Calls that run side by side may have added theirs since.
    own = max((index for index, one in enumerate(steps) if one.at == step.at), default=None)
    loop = find_loop(steps[: own + 1]) if own is not None else None
    if loop is None and not is_awaited:
        return ""
    from healthd.app import triage_loops

    if loop is None:
        triage_loops.failed_again(folder, call.output(), call.subject)
        return ""
    return triage_loops.stop(folder, call.output(), call.subject, *loop)


def _on_awaited_pass(call: Call, trail: Trail, folder: str) -> None:
    from healthd.app import triage_loops
    from healthd.hooks.loop_patterns import actions

    steps = trail.steps()
    failures = [
        index for index, step in enumerate(steps) if step.kind == FAILED and step.key == command_key(call.command)
    ]
    since = [step for step in steps[failures[-1] :] if step.kind != FAILED] if failures else []
    triage_loops.passed(folder, call.subject, actions(since))
