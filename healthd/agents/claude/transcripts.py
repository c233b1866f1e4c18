"""How Claude Code writes and reads a transcript.

As of 2.1.358, it skips a line that it cannot read. If the records on the two sides of that line are over 5 s apart, a
resume leaves out all earlier turns. Before it sends a conversation, it repairs a call without its result, a repeated
result and an overlong tool name, so those are no faults. It also repairs a lone surrogate and a result without its
call, but users report that these ended sessions in earlier releases.
"""

import re
from typing import Any

from healthd.documents import list_at, text_at
from healthd.layouts.runtime_files import TranscriptFormat

# A status of 400 also stands for a lack of credit, or a prompt that is too long.
_OF_THE_CONVERSATION = r"API Error: 400\b.*(\bmessages(\.\d|:)|not valid JSON|tool use concurrency)"


def _sendable(result: dict[str, Any]) -> dict[str, Any]:
    """Claude Code takes empty text out of a message before it sends it, but not out of a tool's result."""
    parts = result.get("content")
    if isinstance(parts, list) and any(map(_is_empty_text, parts)):
        result = {**result, "content": [part for part in parts if not _is_empty_text(part)]}
    if result.get("is_error") is True and not result.get("content"):
        result = {key: value for key, value in result.items() if key != "is_error"}
    return result


def _is_empty_text(part: Any) -> bool:
    return text_at(part, "type") == "text" and part.get("text") == ""


def _is_refusal(record: dict[str, Any]) -> bool | None:
    if record.get("type") != "assistant":
        return None
    if not record.get("isApiErrorMessage"):
        return None if text_at(record, "message", "model") == "<synthetic>" else False
    said = " ".join(text_at(block, "text")[:1000] for block in list_at(record, "message", "content"))
    return True if re.match(_OF_THE_CONVERSATION, said, re.DOTALL) else None


TRANSCRIPT = TranscriptFormat(
    agent="Claude Code",
    record_keys=("parentUuid", "uuid"),
    id_key="uuid",
    parent_key="parentUuid",
    aside_key="isSidechain",
    blocks_at=("message", "content"),
    call_key="id",
    result_key="tool_use_id",
    result_types=("tool_result",),
    bridged_seconds=5,
    reads_line_start=True,
    sent_keys=("message", "attachment"),
    sendable=_sendable,
    is_refusal=_is_refusal,
    if_refused="Update Claude Code and resume the session. If it still fails, go back with /rewind.",
)
