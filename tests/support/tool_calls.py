"""Play an agent's tool calls to the hook that watches for loops."""

from healthd.hooks.loops import on_tool_event


def play(world, steps, agent="claude"):
    """A step is a command that passes, an `Edit FILE`, or a command with its error."""
    said = []
    for step in steps:
        command, error = (step, None) if isinstance(step, str) else step
        event = {"session_id": "s", "cwd": str(world.project), "hook_event_name": "PostToolUse"}
        event |= {"tool_name": "Bash", "tool_input": {"command": command}}
        if command.startswith("Edit "):
            event |= {"tool_name": "Edit", "tool_input": {"file_path": command[5:]}}
        elif agent == "codex":
            event["tool_response"] = error or "ok"
        elif agent == "gemini":
            event["tool_response"] = {"llmContent": f"Output: {error or 'ok'}\nExit Code: {int(error is not None)}"}
        elif error is not None:
            event |= {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{error}"}
        said.append(on_tool_event(agent, event))
    return said
