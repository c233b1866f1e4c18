"""OpenCode's data folder: its sessions, in a database or in the JSON files of older releases, and its logs."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from healthd.agents.base import ProjectList
from healthd.agents.opencode import AGENT, data_folder
from healthd.documents import json_in, text_at
from healthd.layouts.databases import DELETE, Databases, Misfiled, Owner
from healthd.layouts.runtime_files import Disposable, Document, Files, OwnFolder, Pile, TranscriptFormat, Transcripts
from healthd.layouts.survey import Survey, join
from healthd.probes.files import exists, read_state

_OWNER = Owner(
    AGENT.title,
    program=r"\.?opencode(\.exe|-cli)?",
    variables=("XDG_DATA_HOME", "OPENCODE_DB"),
    birth="SELECT id, time_completed FROM migration ORDER BY id LIMIT 1",
    afterwards="If OpenCode then asks you to sign in, do so: a snapshot holds no credentials.",
)
# By their names, so that a later release's are caught too. A shared session's row has the secret that can delete it.
_SECRETS = ((r".*(account|credential|secret|token|oauth).*|session_share", DELETE),)
# A project's id comes from its repository. Once that changes, the list of sessions has only those under the new id.
_MISFILED = Misfiled(
    """
    SELECT count(*) || iif(count(*) = 1, ' session', ' sessions') || ' of ' || directory
        || ' under an earlier id of that project', max(old.time_created) AS latest
    FROM session AS old
    JOIN (SELECT directory, project_id, max(time_created) FROM session GROUP BY directory) AS newest USING (directory)
    WHERE old.project_id != newest.project_id AND old.parent_id IS NULL
    GROUP BY directory ORDER BY latest DESC LIMIT 1
    """,
    # An id in the message would be masked, since it looks like a token.
    "Nothing is lost. `opencode db 'SELECT id, title, directory FROM session'` lists every session, and "
    "`opencode --session ID` opens one.",
)
_OLD_SESSION = TranscriptFormat(
    AGENT.title,
    document=Document(
        if_damaged="Releases of OpenCode that keep sessions in such files may list none of this project's sessions.",
        if_set_aside="OpenCode lists the project's other sessions again. This one's messages stay on the disk.",
        skips_bom=True,
    ),
)
# Sessions outside any repository share one project, whose folder is `/`.
_FOLDERS = "SELECT worktree FROM project UNION SELECT directory FROM session WHERE project_id = 'global'"


def declare(survey: Survey) -> None:
    data = data_folder(survey.root)
    survey.declare(OwnFolder(data))
    survey.declare(Disposable(data / "log", "*.log", "OpenCode's logs"))
    survey.declare(Pile(Path(os.environ.get("TMPDIR") or "/tmp"), "opencode-wal-*.db", AGENT.title))
    survey.declare(Transcripts(data / "storage/session", "*/*.json", _OLD_SESSION, "opencode"))
    for files in _databases(data):
        survey.declare(Databases(files.folder, files.pattern, _OWNER, secrets=_SECRETS, misfiled=_MISFILED))


def project_lists(data: Path) -> Iterator[ProjectList]:
    for path in sorted({path for files in _databases(data) for path in files.find()}):
        yield ProjectList(Path(path), _in_database)
    yield ProjectList(data / "storage/project", _in_old_files)


def _databases(data: Path) -> Iterator[Files]:
    if (chosen := os.environ.get("OPENCODE_DB", "")) not in ("", ":memory:"):
        import glob

        path = join(data, chosen)
        yield Files(path.parent, glob.escape(path.name))
    yield Files(data, "opencode.db")
    yield Files(data, "opencode-*.db")


def _in_database(path: Path) -> list[str]:
    import sqlite3

    # Even a read-only connection would make a log and its index, or write to the index.
    is_open = exists(f"{path}-wal") and exists(f"{path}-shm")
    uri = f"{path.as_uri()}?mode=ro&{'readonly_shm' if is_open else 'immutable'}=1"
    try:
        with contextlib.closing(sqlite3.connect(uri, timeout=1, uri=True)) as connection:
            return [folder for (folder,) in connection.execute(_FOLDERS) if isinstance(folder, str) and folder != "/"]
    except sqlite3.Error as error:
        raise ValueError(str(error)) from None


def _in_old_files(folder: Path) -> list[str]:
    named = (text_at(json_in(read_state(file).data, otherwise={}), "worktree") for file in folder.glob("*.json"))
    return [one for one in named if one not in ("", "/")]
