"""Cline's sessions with their databases, and the tasks that its extension kept before version 4."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.base import ProjectList
from healthd.agents.cline import AGENT, data_folder, own_folder
from healthd.documents import at, json_in, list_at, text_at
from healthd.layouts.databases import Databases, Owner
from healthd.layouts.runtime_files import Document, TranscriptFormat, Transcripts
from healthd.layouts.survey import Survey, moved_to
from healthd.model import Role, Traits
from healthd.probes.files import exists, is_within, read_state

_SESSION = TranscriptFormat(
    AGENT.title,
    document=Document("Cline reads none of this session's messages.", ("messages",), skips_bom=True),
)
_TASK = TranscriptFormat(AGENT.title, document=Document("Cline cannot open this task with its messages.", ()))
_OF_A_TASK = ("api_conversation_history.json", "ui_messages.json")
_HISTORY = "state/taskHistory.json"
_CLINE = Owner(AGENT.title, r"\.?cline", ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_DB_DATA_DIR"))


def declare_sessions(survey: Survey) -> None:
    folder = moved_to("CLINE_SESSION_DATA_DIR") or data_folder(survey.root) / "sessions"
    survey.declare(Transcripts(folder, "*/*.messages.json", _SESSION, "cline", session_of=_id, holders=_holders))
    folder = _databases(survey.root)
    for pattern in ("session-search.db", "hub-*.db"):
        survey.declare(Databases(folder, pattern, _CLINE, is_disposable=True))
    survey.declare(Databases(folder, "connectors.db", _CLINE, holds_credentials=True))
    survey.declare(Databases(folder, "*.db", _CLINE))


def declare_tasks(survey: Survey, folder: Path) -> None:
    survey.guard_if_present(folder / _HISTORY, Role.RESOURCE, Format.JSON, traits=_history(folder / "tasks"))
    for name in _OF_A_TASK:
        survey.declare(Transcripts(folder / "tasks", f"*/{name}", _TASK, "cline", session_of=_id))


def project_lists(home: Path, editors: Iterable[Path]) -> Iterator[ProjectList]:
    yield ProjectList(_databases(home) / "sessions.db", functools.partial(_of_sessions, home))
    for folder in (data_folder(home), *editors):
        yield ProjectList(folder / _HISTORY, functools.partial(_of_tasks, home))


def _databases(home: Path) -> Path:
    return moved_to("CLINE_DB_DATA_DIR") or data_folder(home) / "db"


def _id(transcript: Path) -> str:
    return transcript.parent.name


def _holders(transcript: Path) -> Iterator[tuple[int, float]]:
    state = read_state(transcript.with_name(f"{_id(transcript)}.json"))
    manifest = json_in(state.data)
    if isinstance(pid := at(manifest, "pid"), int) and not at(manifest, "ended_at"):
        yield pid, state.mtime_ns / 1e9


@functools.cache
def _history(tasks: Path) -> Traits:
    """A task that the user deletes loses its folder too. That tells a tidied list from a wiped one."""

    def are_deleted(earlier: bytes, present: bytes) -> bool:
        was, now = ({text_at(item, "id") for item in list_at(json_in(data))} for data in (earlier, present))
        return not any(exists(f"{tasks}/{name}/{_OF_A_TASK[0]}") for name in was - now)

    return Traits(program_written=True, busy=True, excuses_loss=are_deleted)


def _of_sessions(home: Path, path: Path) -> list[str]:
    from healthd.probes.logs import database

    with database(path) as opened:
        folders = [one for (one,) in opened.execute("SELECT DISTINCT workspace_root FROM sessions")]
    # Chats without a folder, and passing worktrees, lie among its own files.
    own = (own_folder(home), data_folder(home))
    return [one for one in folders if one and isinstance(one, str) and not any(is_within(one, its) for its in own)]


def _of_tasks(home: Path, path: Path) -> list[str]:
    folders = {text_at(item, "cwdOnTaskInitialization") for item in list_at(json_in(read_state(path).data))}
    # In a window without a folder, it works on the desktop.
    return sorted(folders - {"", str(home / "Desktop")})
