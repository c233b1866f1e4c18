"""How Claude Code writes and reads a transcript."""

from healthd.layouts.runtime_files import TranscriptFormat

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
)
