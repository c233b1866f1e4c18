"""Claude Code's logs, lock and transcripts."""

from pathlib import Path

from healthd.agents.claude import main_config, own_folder
from healthd.layouts.base import Layout
from healthd.layouts.runtime_files import PRECEDENCE, Disposable, Files, Lock, OwnFolder, TranscriptFormat, Transcripts
from healthd.layouts.survey import Survey

DIALECT = TranscriptFormat(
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


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    survey.declare(OwnFolder(folder))
    survey.declare(OwnFolder(folder / "projects"))
    survey.declare(Lock(Path(f"{main_config(survey.root)}.lock")))
    survey.declare(
        Transcripts(folder / "projects", "*/*.jsonl", DIALECT, "claude", Files(folder / "sessions", "*.json"))
    )
    for pattern in ("*.txt", "*.log"):
        survey.declare(Disposable(folder / "debug", pattern, "Claude Code's debug logs"))


LAYOUT = Layout("claude", home=_home, precedence=PRECEDENCE)
