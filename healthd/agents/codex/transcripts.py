"""How Codex writes and reads a transcript.

As of 0.177.3, it skips a line that it cannot read, but does not resume without the first. It keeps byte offsets into
the file, so a mend may move no byte, and two records on one line cannot be parted. It adds a result to a call that has
none.
"""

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
