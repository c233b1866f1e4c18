"""Copilot CLI's sessions, with their locks and index, and its logs."""

import heapq
import re
from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents import _loose_json
from healthd.agents.base import ProjectList
from healthd.agents.copilot import AGENT
from healthd.documents import list_at, parsed, table_at, text_at
from healthd.layouts.databases import Databases, Owner
from healthd.layouts.runtime_files import Disposable, Document, Locks, OwnFolder, TranscriptFormat, Transcripts
from healthd.layouts.survey import Survey, moved_to
from healthd.probes.files import modified_ns, read_state

# On a resume it deletes each damaged line, with any whole record on it.
_EVENTS = TranscriptFormat(AGENT.title, record_keys=("type", "data", "parentId"), id_key="id", needs_first_line=True)
_ABOUT = TranscriptFormat(
    AGENT.title,
    document=Document(
        if_damaged="Copilot CLI does not resume the session.",
        if_set_aside="The session will resume with all its turns. Copilot CLI writes this file anew, less the title.",
        is_text=True,
    ),
)
_READS_SEPARATORS_SINCE = [1, 0, 41]
_OWNER = Owner(AGENT.title, program=r"copilot(-(linux|darwin)[\w-]+)?", variables=("COPILOT_HOME",))
_LOCK = "inuse.*.lock"
_LATEST_SESSIONS = 200


def declare(survey: Survey, folder: Path) -> None:
    sessions = folder / "session-state"
    survey.declare(OwnFolder(folder))
    survey.declare(Disposable(folder / "logs", "process-*.log", "Copilot CLI's logs"))
    survey.declare(Databases(folder, "session-store.db", _OWNER, is_disposable=True))
    survey.declare(Locks(sessions, f"*/{_LOCK}"))
    dialect = _EVENTS._replace(splits_at_separators=_newest_release(survey.root, folder) < _READS_SEPARATORS_SINCE)
    for name, form in (("events.jsonl", dialect), ("workspace.yaml", _ABOUT)):
        survey.declare(Transcripts(sessions, f"*/{name}", form, "copilot", session_of=_id_of, holders=_holders))


def project_lists(folder: Path) -> Iterator[ProjectList]:
    yield ProjectList(folder / "config.json", _trusted)
    yield ProjectList(folder / "permissions-config.json", _approved)
    yield ProjectList(folder / "session-state", _worked_in)


def _newest_release(home: Path, folder: Path) -> list[int]:
    """Each release that has run has unpacked itself. Empty if none is found."""
    usual = (moved_to("XDG_CACHE_HOME") or home / ".cache") / "copilot"
    caches = filter(None, (moved_to("COPILOT_CACHE_HOME"), usual, home / "Library/Caches/copilot", folder))
    names = (one.name for cache in caches for one in cache.glob("pkg/*/*"))
    return max(
        ([int(part) for part in re.findall(r"[0-9]+", name)[:3]] for name in names if name[0].isdigit()), default=[]
    )


def _id_of(events: Path) -> str:
    return events.parent.name


def _holders(events: Path) -> Iterator[tuple[int, float]]:
    for lock in events.parent.glob(_LOCK):
        if (pid := lock.name.split(".")[1]).isdecimal():
            yield int(pid), modified_ns(lock) / 1e9


def _trusted(config: Path) -> list[str]:
    document = parsed(read_state(config).data, _loose_json.FORMAT)
    folders = [*list_at(document, "trustedFolders"), *list_at(document, "trusted_folders")]
    return [one for one in folders if isinstance(one, str)]


def _approved(permissions: Path) -> list[str]:
    return list(table_at(parsed(read_state(permissions).data, Format.JSON), "locations"))


def _worked_in(sessions: Path) -> Iterator[str]:
    for file in heapq.nlargest(_LATEST_SESSIONS, sessions.glob("*/workspace.yaml"), key=modified_ns):
        about = parsed(read_state(file).data, Format.YAML)
        if folder := text_at(about, "git_root") or text_at(about, "cwd"):
            yield folder
