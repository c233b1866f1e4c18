"""What an agent calls its events, and how it takes a reply. A dialect is an `agents.base.Hooks`, as a table.

A quiet call cannot afford to import the declarations. So they are imported once, and then read from a file until
they change.
"""

import contextlib
import os

from healthd.app.hook_files import Facts, HookFiles, stamp

_USUAL_REPLY = {"hookSpecificOutput": {"hookEventName": "$event", "additionalContext": "$text"}}
_DECLARATIONS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "agents")


def choose(hook_files: HookFiles, agent: str, event: object) -> Facts:
    """The agent's own, unless only another has this event: some agents run each other's hooks."""
    declared = _declared(hook_files)
    own = declared.get(agent, {})
    return next((dialect for dialect in (own, *declared.values()) if has_event(dialect, event)), own)


def has_event(dialect: Facts, event: object) -> bool:
    return any(event in dialect.get(kind, ()) for kind in ("starts", "tool_results", "others"))


def reply(dialect: Facts, event: str, text: str, alert: str = "") -> object:
    """`text` is for the model, and `alert` for the person."""

    def filled(form: object) -> object:
        if isinstance(form, dict):
            return {key: filled(value) for key, value in form.items()}
        return text if form == "$text" else event if form == "$event" else form

    shown = {dialect["alert_key"]: alert} if alert and dialect.get("alert_key") else {}
    return filled({**(dialect["reply"] or _USUAL_REPLY), **shown})


def _declared(hook_files: HookFiles) -> dict[str, Facts]:
    now = stamp([f"{_DECLARATIONS}/{name}" for name in sorted(os.listdir(_DECLARATIONS)) if name.endswith(".py")], [])
    cached = hook_files.read("dialect", _DECLARATIONS)
    if cached.get("stamp") != now or "agents" not in cached:
        from healthd.agents import all_agents

        cached = {"stamp": now, "agents": {agent.name: agent.hooks._asdict() for agent in all_agents()}}
        with contextlib.suppress(OSError):
            hook_files.write("dialect", _DECLARATIONS, cached)
    return dict(cached["agents"])
