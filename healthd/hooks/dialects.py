"""What an agent calls its events, and how it takes a reply. A dialect is an `agents.base.Hooks`, as a table.

A quiet call cannot afford to import the declarations. So the dialects that most agents share are known here, and
an agent's own is imported once, and then read from a file until the declarations change.
"""

import os

from healthd.app.hook_files import HookFiles, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

USUAL = {
    "starts": ["SessionStart"],
    "tool_results": ["PostToolUse", "PostToolUseFailure", "AfterTool"],
    "reply": {"hookSpecificOutput": {"hookEventName": "$event", "additionalContext": "$text"}},
}
_FLAT = {"starts": ["sessionStart"], "others": ["postToolUse"], "reply": {"additional_context": "$text"}}
_DECLARATIONS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "agents")


def shared(event: object) -> "dict[str, Any]":
    """The shared dialect that has this event, if any. It holds for every agent, as some run each other's hooks."""
    return next((dialect for dialect in (USUAL, _FLAT) if has_event(dialect, event)), {})


def has_event(dialect: "dict[str, Any]", event: object) -> bool:
    return any(event in dialect.get(kind, ()) for kind in ("starts", "tool_results", "others"))


def declared(hook_files: HookFiles, agent: str) -> "dict[str, Any]":
    now = stamp([f"{_DECLARATIONS}/{name}" for name in sorted(os.listdir(_DECLARATIONS)) if name.endswith(".py")], [])
    dialect = hook_files.read("dialect", agent)
    if dialect.get("stamp") != now:
        from healthd.agents import all_agents

        dialect = next((one.hooks._asdict() for one in all_agents() if one.name == agent), {})
        try:
            hook_files.write("dialect", agent, {**dialect, "stamp": now})
        except OSError:
            return dialect
    return dialect


def reply(dialect: "dict[str, Any]", event: str, text: str) -> object:
    def filled(form: object) -> object:
        if isinstance(form, dict):
            return {key: filled(value) for key, value in form.items()}
        return text if form == "$text" else event if form == "$event" else form

    return filled(dialect.get("reply") or USUAL["reply"])
