"""Codex logs to SQLite, except under `codex exec`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fallbacks.formats import Format
from healthd.agents.codex import AGENT
from healthd.agents.codex.places import own_folder
from healthd.documents import parsed, text_at
from healthd.layouts import Layout
from healthd.layouts.survey import Survey, absolute, moved_to
from healthd.layouts.traces import Trace, Traces
from healthd.mcp_entries.config import McpConfig
from healthd.probes.files import has_content, read_state
from healthd.system import places

if TYPE_CHECKING:
    from sqlite3 import Connection

_STARTS_OF_A_SERVER = 6
_LIMITS = (("startup_timeout_sec", 1), ("startup_timeout_ms", 0.001))
_TIME = "ts + coalesce(ts_nanos, 0) / 1e9"
_STARTS = f"""
    SELECT id, {_TIME}, process_uuid, substr(feedback_log_body, 1, 8000) FROM logs
    WHERE id > (SELECT max(id) FROM logs) - 100000 AND feedback_log_body IS NOT NULL
    AND target IN ('codex_mcp::rmcp_client', 'codex_mcp_startup', 'rmcp::service') ORDER BY id DESC LIMIT 2000
"""
_OUTPUT = f"""
    SELECT substr(feedback_log_body, length(:start) + 1, 8000) FROM logs
    WHERE id BETWEEN :id - 500 AND :id + 50 AND process_uuid IS :process AND {_TIME} BETWEEN :at - 2 AND :at + 0.1
    AND instr(feedback_log_body, :start) = 1 ORDER BY id
"""
_NEXT_TURN = """
    SELECT substr(feedback_log_body, instr(feedback_log_body, 'run_sampling_request{'), 5000) FROM logs
    WHERE id BETWEEN :id AND :id + 1000 AND process_uuid IS :process
    AND instr(feedback_log_body, 'run_sampling_request{') ORDER BY id LIMIT 1
"""
_FAILED = r'(?s)MCP server (?:startup failed|unavailable) server_name="([^"]+)" (?:error|reason)=(.+)'
_STARTED = r"server_name=([^{}]+)\}[^ ]* Service initialized as client"


def _declare(survey: Survey) -> None:
    survey.declare(Traces(AGENT.name, _find, _read, configs_in=_configs_in, start_limits=_LIMITS))


def _find(_names: Collection[str]) -> list[Path]:
    own = own_folder(Path(places.user_home()))
    data = read_state(own / "config.toml").data
    chosen = text_at(parsed(data, Format.TOML), "sqlite_home") if b"sqlite_home" in data else ""
    folder = absolute(chosen) if chosen.startswith(("/", "~")) else moved_to("CODEX_SQLITE_HOME") or own
    return [folder / "logs_2.sqlite", folder / "logs_2.sqlite-wal"] if has_content(folder / "logs_2.sqlite") else []


def _read(logs: Sequence[Path], programs: Mapping[str, str]) -> Iterator[Trace]:
    from healthd.probes.logs import database

    wanted = dict.fromkeys(programs, _STARTS_OF_A_SERVER)
    with database(logs[0]) as opened:
        for id, at, process, body in opened.execute(_STARTS).fetchall():
            failed = re.search(_FAILED, body)
            if (found := failed or re.search(_STARTED, body)) is None or not wanted.get(name := found[1]):
                continue
            wanted[name] -= 1
            row, program = {"id": id, "at": at, "process": process}, programs[name]
            lines = opened.execute(_OUTPUT, {**row, "start": f"MCP server stderr ({program}): "}) if failed else ()
            output, is_shared = "\n".join(line for (line,) in lines), list(programs.values()).count(program) > 1
            yield Trace(name, at, failed[2].strip('"') if failed else "", output, _folder(opened, row), is_shared)


def _folder(opened: "Connection", row: Mapping[str, object]) -> str:
    """A start names no folder, but the turn that follows it does."""
    found = re.search(r" cwd=(/.*?)\}:", "".join(opened.execute(_NEXT_TURN, row).fetchone() or ()))
    return found[1] if found else ""


def _configs_in(folder: Path) -> Iterator[McpConfig]:
    projects = (one for one in (folder, *folder.parents) if str(one) != places.user_home())
    return (AGENT.mcp_config(one / ".codex/config.toml", Format.TOML) for one in projects)


TRACES = Layout(AGENT.name, project=_declare, home=_declare, path_variables=("CODEX_SQLITE_HOME",))
