"""One tool call, out of a hook event of any agent. Quiet calls import this, so it imports next to nothing."""

from healthd.triage.command_keys import command_key

_EDITORS = ("edit", "write", "replace", "patch", "create_file")
_EXIT_KEYS = ("exit_code", "exitCode", "returncode", "returnCode")
_EXIT_LINES = ("Exit Code: ", "Exit code: ", "Exit code ", "Process exited with code ")
_TIMEOUT_LINES = (
    *("Command timed out after", "command timed out after"),
    "Command was automatically cancelled because it exceeded the timeout",
)
_TIMEOUT_STATUS = 124
_OUTPUT_KEYS = (
    *("stdout", "stderr", "output", "aggregated_output", "llmContent", "content", "text", "message"),
    *("text_result_for_llm", "textResultForLlm"),
)
_CLOSING_TAGS = ("<shellId: ", "<exited with exit code ")
"""A last line such as `<shellId: 1 completed with exit code 3>`."""
_ENVELOPE = (
    *("Command: ", "Directory: ", "Signal: (", "Background PIDs: ", "Process Group PGID: ", "Error: (none)"),
    *("Wall time: ", "Chunk ID: ", "Original token count: ", "Total output lines: ", "Error: Exit code ", *_EXIT_LINES),
    *_CLOSING_TAGS,
)
_ALARMS = ("rror", "ERR", "FAIL", "ailed", "fatal", "panic", "xception", "not found", "denied", "No such", "failing")
# What these print is somebody else's text, and their status is an answer.
READERS = {
    *("cat", "tail", "head", "less", "grep", "egrep", "rg", "ag", "sed", "awk", "jq", "ls", "find", "diff", "cmp"),
    *("test", "[", "[[", "which", "type", "command", "pgrep", "ps", "stat", "wc", "echo", "printf", "journalctl"),
}
_LONGEST_OUTPUT = 2**20
_LONGEST_COMMAND = 8000


class Call:
    def __init__(self, event: dict[str, object]) -> None:
        given, response = event.get("tool_input"), event.get("tool_response")
        arguments = given if isinstance(given, dict) else {}
        self.tool = str(event.get("tool_name") or "")
        line = arguments.get("command", arguments.get("cmd"))
        if isinstance(line, list):
            line = line[-1] if len(line) == 3 and line[1] in ("-c", "-lc") else " ".join(map(str, line))
        is_mcp = self.tool.startswith("mcp_")
        self.is_edit = any(word in self.tool.lower() for word in _EDITORS) and self.tool.lower()[:4] != "todo"
        self.is_edit &= self.tool != "write_stdin"
        self.is_shell = isinstance(line, str) and not self.is_edit and not is_mcp
        self.path = str(arguments.get("file_path") or arguments.get("path") or _patched(line))
        if self.is_shell:
            self.command = str(line)[:_LONGEST_COMMAND]
        else:
            values = [self.path] if self.path else [str(value)[:80] for value in list(arguments.values())[:6]]
            self.command = " ".join([self.tool, *values])
        self.key = command_key(self.command)
        self.subject = self.command if self.is_shell else self.tool
        """What an error is recorded against: the command, or the tool whatever its arguments."""
        self._fields = response if isinstance(response, dict) else {}
        self.was_interrupted = bool(event.get("is_interrupt") or self._fields.get("interrupted"))
        self._event, self._response = event, response

    def has_failed(self) -> bool | None:
        """None where no status says so, or a pipe hides it, and the output looks alarming."""
        response, fields = self._response, self._fields
        if self._event.get("hook_event_name") == "PostToolUseFailure" or self._event.get("error"):
            return True
        if fields.get("error") or fields.get("isError") or fields.get("is_error") or fields.get("success") is False:
            return True
        if not self.is_shell:
            return False
        if self.timed_out():
            return True
        text = _text_of(response)
        status = _exit_status(fields, text)
        if status:
            return True
        is_sure = (status == 0 or isinstance(response, dict)) and "|" not in self.command and ";" not in self.command
        words = self.command.rpartition("&&")[2].split()
        is_reading = not words or words[0] in READERS or not {"log", "logs", "diff", "show"}.isdisjoint(words[1:3])
        return False if is_sure or is_reading or not any(alarm in text for alarm in _ALARMS) else None

    def timed_out(self) -> bool:
        """Whether the agent or `timeout` ended the command, whose output then stops anywhere."""
        text = _text_of(self._event.get("error")) or _text_of(self._response)
        status = _exit_status(self._fields, text)
        edges = (*text[:400].split("\n")[:3], *text[-400:].split("\n")[-2:])
        is_said = (
            status != 0 and "stdout" not in self._fields and any(line.startswith(_TIMEOUT_LINES) for line in edges)
        )
        return self.is_shell and (status == _TIMEOUT_STATUS or is_said)

    def output(self) -> str:
        """What the tool printed, without the lines that the agent adds around it."""
        error = _text_of(self._event.get("error") or self._fields.get("error"))
        text = _text_of(self._response)
        lines = (text if error in text else f"{text}\n{error}").strip("\n").split("\n")
        for index in {*range(min(len(lines), 6)), *range(max(len(lines) - 6, 0), len(lines))}:
            line = lines[index].removeprefix("Output:").removeprefix("Stdout:").removeprefix("Stderr:")
            line = line.removeprefix(" ") if line != lines[index] else line
            is_envelope = line.startswith(_ENVELOPE) or line == "(empty)"
            lines[index] = "" if is_envelope else line
        return "\n".join(lines).strip("\n")


def _text_of(value: object, depth: int = 0) -> str:
    if isinstance(value, str):
        half = _LONGEST_OUTPUT // 2
        return value if len(value) <= _LONGEST_OUTPUT else f"{value[:half]}\n{value[-half:]}"
    parts = [value.get(key) for key in _OUTPUT_KEYS] if isinstance(value, dict) else value
    if not isinstance(parts, list) or depth > 3:
        return ""
    return "\n".join(filter(None, (_text_of(part, depth + 1) for part in parts[:100])))


def _exit_status(fields: dict[str, object], text: str) -> int | None:
    metadata = fields.get("metadata")
    for table in (fields, metadata if isinstance(metadata, dict) else {}):
        for key in _EXIT_KEYS:
            if isinstance(status := table.get(key), int):
                return status
    if "stdout" in fields:
        return None
    last = text[-400:].rstrip().rpartition("\n")[2]
    if last.startswith(_CLOSING_TAGS) and (number := last.partition("exit code ")[2].strip("->")).isdecimal():
        return int(number)
    for line in (*text[-400:].split("\n")[-5:], *text[:400].split("\n")[:5]):
        if line.startswith(_EXIT_LINES) and (number := line.split()[-1].lstrip("-")).isdecimal():
            return int(number)
    return None


def _patched(patch: object) -> str:
    return patch.partition(" File: ")[2].partition("\n")[0] if isinstance(patch, str) else ""
