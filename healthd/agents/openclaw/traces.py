"""OpenClaw logs each failed start of an MCP server, but no success and none of the server's output."""

import functools
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.openclaw import AGENT
from healthd.agents.openclaw.places import main_config, own_home, profile_suffix
from healthd.documents import parsed, text_at, time_in
from healthd.layouts import Layout
from healthd.layouts.survey import Survey, absolute
from healthd.layouts.traces import DAY, Trace, Traces
from healthd.probes.files import or_none, read_state

_READ_OF_A_LOG = 4 * 2**20
_FAILED = r'(?s)failed to start server "(.+?)"(?: \(.*?\))?: (.+)'


def _declare(survey: Survey) -> None:
    find, limits = functools.partial(_find, survey.root), (("connectionTimeoutMs", 0.001),)
    survey.declare(Traces(AGENT.name, find, _read, counts_for=DAY, start_limits=limits))


def _find(home: Path, _names: Collection[str]) -> list[Path]:
    from healthd.probes.logs import is_own, names_in

    if chosen := text_at(parsed(read_state(main_config(home)).data, Format.JSON5), "logging", "file"):
        logs = [absolute(chosen, own_home(home))]
    else:
        temporary, logs = os.environ.get("TMPDIR") or "/tmp", []
        dated = rf"openclaw{profile_suffix()}-\d{{4}}-\d\d-\d\d\.log"
        for folder in {"/tmp/openclaw", f"{temporary}/openclaw", f"{temporary}/openclaw-{os.geteuid()}"}:
            names = names_in(folder) if is_own(or_none(os.lstat, folder)) else []
            logs += [Path(folder, name) for name in names if re.fullmatch(dated, name)][-2:]
    return sorted(log for log in logs if is_own(or_none(os.lstat, log)))


def _read(logs: Sequence[Path], programs: Mapping[str, str]) -> Iterator[Trace]:
    from healthd.probes.logs import last_records

    for record in (one for log in logs for one in last_records(log, _READ_OF_A_LOG, b"bundle-mcp")):
        message = text_at(record, "message")
        if (found := re.match(_FAILED, message)) and found[1] in programs:
            # Every install of this user shares the folder, and another may have a server of the same name.
            launched = message[found.end(1) : found.start(2)]
            if "$" in programs[found[1]] or os.path.basename(programs[found[1]]) in launched:
                yield Trace(found[1], time_in(text_at(record, "time")) or 0, found[2])


TRACES = Layout(AGENT.name, home=_declare)
