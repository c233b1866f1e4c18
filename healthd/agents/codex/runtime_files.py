"""Codex's logs and transcripts."""

from healthd.agents.codex import own_folder
from healthd.layouts.base import Layout
from healthd.layouts.runtime_files import PRECEDENCE, Disposable, OwnFolder, TranscriptFormat, Transcripts
from healthd.layouts.survey import Survey

DIALECT = TranscriptFormat(
    agent="Codex",
    record_keys=("timestamp", "type", "payload"),
    blocks_at=("payload",),
    call_key="call_id",
    result_key="call_id",
    result_types=("function_call_output", "custom_tool_call_output"),
    needs_first_line=True,
    keeps_offsets=True,
)


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    survey.declare(OwnFolder(folder))
    survey.declare(Transcripts(folder / "sessions", "**/rollout-*.jsonl", DIALECT, "codex"))
    survey.declare(Disposable(folder / "log", "*.log", "Codex's logs"))


LAYOUT = Layout("codex", home=_home, precedence=PRECEDENCE)
