"""How Codex writes and reads a transcript."""

from healthd.layouts.runtime_files import TranscriptFormat

TRANSCRIPT = TranscriptFormat(
    agent="Codex",
    record_keys=("timestamp", "type", "payload"),
    blocks_at=("payload",),
    call_key="call_id",
    result_key="call_id",
    result_types=("function_call_output", "custom_tool_call_output"),
    needs_first_line=True,
    keeps_offsets=True,
    sent_keys=("payload",),
    skips_surrogates=True,
)
