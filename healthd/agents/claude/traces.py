"""Claude Code keeps a log for each folder that it ran in, each MCP server and each session."""

import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.claude import AGENT
from healthd.agents.claude.places import main_config, own_folder
from healthd.documents import list_at, parsed, text_at, time_in
from healthd.layouts import Layout
from healthd.layouts.survey import Survey, moved_to
from healthd.layouts.traces import Trace, Traces
from healthd.mcp_entries.config import McpConfig
from healthd.probes.files import exists, modified_ns, read_state, signature
from healthd.system import places

_LONGEST_NAME = 200
"""A longer one is cut, and gets a hash."""
_MOST_FOLDERS = 1000
_LOGS_OF_A_SERVER = 6
_READ_OF_A_LOG = 2**18
_READ_OF_A_TRANSCRIPT = 2**21
_SETTINGS = ("settings.json", "settings.local.json")


def _declare(survey: Survey, *, is_home: bool = False) -> None:
    find = functools.partial(_find, "" if is_home else str(survey.root))
    survey.declare(Traces(AGENT.name, find, _read, configs_in=_configs_in, is_off=_is_off))


def _dashed(name: str) -> str:
    """It counts in UTF-16, where an emoji is two characters."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: "-" * (1 + (found[0] > "\uffff")), name)[:_LONGEST_NAME]


def _find(root: str, names: Collection[str]) -> list[Path]:
    from healthd.probes.logs import names_in

    home, start = Path(places.user_home()), _dashed(root)
    folders = {f"mcp-logs-{_dashed(name)}" for name in names}
    logs: dict[tuple[str, bool], list[tuple[str, str]]] = {}
    for cache in (moved_to("XDG_CACHE_HOME") or home / ".cache", home / "Library/Caches"):
        base = cache / "claude-cli-nodejs"
        for project in [name for name in names_in(base) if name.startswith(start)][:_MOST_FOLDERS]:
            for server in folders.intersection(names_in(f"{base}/{project}")):
                folder = f"{base}/{project}/{server}"
                # A log is named for its time. The newest may end before the server had answered.
                newest = [(name, folder) for name in names_in(folder) if name.endswith(".jsonl")][-2:]
                # The names do not tell a subfolder from a sibling, and neither may crowd out the project's own.
                logs.setdefault((server, project == start), []).extend(newest)
    found = [Path(folder, name) for _, one in sorted(logs.items()) for name, folder in sorted(one)[-_LOGS_OF_A_SERVER:]]
    if all(logs.get((server, bool(root))) for server in folders):
        return found
    projects = own_folder(home) / "projects"
    sessions = projects / start if root else _newest(projects, names_in(projects)[:_MOST_FOLDERS])
    transcript = sessions and _newest(sessions, [name for name in names_in(sessions) if name.endswith(".jsonl")])
    return [*found, transcript] if transcript else found


def _newest(folder: Path, names: Sequence[str]) -> Path | None:
    return folder / max(names, key=lambda name: modified_ns(folder / name)) if names else None


def _read(logs: Sequence[Path], programs: Mapping[str, str]) -> Iterator[Trace]:
    of_servers = [log for log in logs if log.parent.name.startswith("mcp-logs-")]
    starts = list(_of_logs(of_servers, programs))
    yield from starts
    # A transcript has no server's output, so it counts only where the logs are gone.
    logged = {(one.server, one.folder) for one in starts}
    for transcript in set(logs).difference(of_servers):
        failed = _of_a_transcript(transcript)
        yield from (one for one in failed if one.server in programs and (one.server, one.folder) not in logged)


def _of_a_transcript(path: Path) -> Iterator[Trace]:
    from healthd.probes.logs import last_records

    for record in last_records(path, _READ_OF_A_TRANSCRIPT, b'"failedMcpServers"')[-1:]:
        at, folder = time_in(text_at(record, "timestamp")) or 0, text_at(record, "cwd")
        for one in list_at(record, "attachment", "failedMcpServers"):
            failure = text_at(one, "error") or text_at(one, "errorCode") or "it failed"
            yield Trace(text_at(one, "name"), at, failure, folder=folder)


def _of_logs(logs: Sequence[Path], programs: Mapping[str, str]) -> Iterator[Trace]:
    from healthd.probes.logs import last_records

    for log in logs:
        names = [name for name in programs if f"mcp-logs-{_dashed(name)}" == log.parent.name]
        output = ""
        # `a_b` and `a-b` share their logs, which then say nothing sure of either.
        for record in last_records(log, _READ_OF_A_LOG) if len(names) == 1 else ():
            event, error, debug = (text_at(record, key) for key in ("event", "error", "debug"))
            at, folder = time_in(text_at(record, "timestamp")) or 0, text_at(record, "cwd")
            if event == "dial_start":
                output = ""
            elif event == "server_stderr" or error.startswith("Server stderr: "):
                output += error.removeprefix("Server stderr: ") + "\n"
            elif event == "dial_failed" or (not event and error.startswith("Connection failed")):
                yield Trace(names[0], at, error or "it failed", output, folder)
            elif debug.startswith("Successfully connected"):
                yield Trace(names[0], at, folder=folder)


def _project_of(folder: Path) -> Path:
    return next((one for one in (folder, *folder.parents) if exists(one / ".git")), folder)


def _configs_in(folder: Path) -> Iterator[McpConfig]:
    main = AGENT.mcp_config(main_config(Path(places.user_home())), Format.JSON)
    yield from (replace(main, table=("projects", str(one), "mcpServers")) for one in (folder, _project_of(folder)))
    yield from (replace(main, path=one / ".mcp.json") for one in (folder, *folder.parents))


def _is_off(name: str, folder: Path | None) -> bool:
    if folder is None:
        return False
    home = Path(places.user_home())
    places_of_lists = [(main_config(home), ("projects", str(one))) for one in {folder, _project_of(folder)}]
    if name in AGENT.mcp_config(folder / ".mcp.json", Format.JSON).entries():
        settings = [own_folder(home) / "settings.json", *(folder / ".claude" / one for one in _SETTINGS)]
        shared = [*places_of_lists, *((path, ()) for path in settings)]
        if any(name in _listed(path, keys, signature(path))[1] for path, keys in shared):
            return True
    return any(name in _listed(path, keys, signature(path))[0] for path, keys in places_of_lists)


@functools.lru_cache(maxsize=32)
def _listed(path: Path, keys: tuple[str, ...], _signature: int | None) -> list[list[object]]:
    """The servers that were disabled with /mcp, and those of `.mcp.json` that were turned down."""
    document = parsed(read_state(path).data, Format.JSON)
    return [list_at(document, *keys, key) for key in ("disabledMcpServers", "disabledMcpjsonServers")]


TRACES = Layout(
    AGENT.name, project=_declare, home=functools.partial(_declare, is_home=True), path_variables=("XDG_CACHE_HOME",)
)
