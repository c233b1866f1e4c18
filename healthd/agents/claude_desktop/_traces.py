"""Claude Desktop keeps a log for each MCP server, with its own lines and the server's standard error."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from healthd.agents.claude_desktop import own_folders
from healthd.documents import time_in
from healthd.layouts.traces import Trace
from healthd.probes.files import has_content
from healthd.system import places

_START = "mcp-server-"
# Its releases give the level and the server's name in either order.
_LINE = r"(\d{4}-\S+Z) \[[^\]]*\] \[[^\]]*\] (.*)"
_READ_BYTES = 2**18
_LONGEST_START_SECONDS = 60


def log_folders(home: Path) -> tuple[Path, Path]:
    return home / "Library/Logs/Claude", own_folders(home)[1] / "logs"


def find(names: Collection[str]) -> list[Path]:
    folders, plain = log_folders(Path(places.user_home())), [name for name in names if not {"/", "\0"} & set(name)]
    return [log for folder in folders for name in plain if has_content(log := folder / f"{_START}{name}.log")]


def read(logs: Sequence[Path], _programs: Mapping[str, str]) -> Iterator[Trace]:
    for log in logs:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _READ_BYTES))
            text = file.read(_READ_BYTES).decode(errors="replace")
        if trace := _latest_start(log.stem.removeprefix(_START), text.split("\n")):
            yield trace


def _latest_start(server: str, lines: list[str]) -> Trace | None:
    """A server that ends after it has answered did start: that is also how each one ends when the app quits."""
    trace, began, output = None, 0.0, list[str]()
    for line in lines:
        if not (own := re.match(_LINE, line)):
            output.append(line)
            continue
        at, said = time_in(own[1]) or 0.0, own[2]
        if said.startswith("Initializing server"):
            trace, began, output = None, at, []
        elif said.startswith("Message from server"):
            trace = Trace(server, at)
        elif trace is None and (missing := re.match(r"spawn (.+?) ENOENT", said)):
            advice = "" if "/" in missing[1] else ". It does not have your shell's PATH, so give the absolute path"
            trace = Trace(server, at, f"it did not find `{missing[1]}`{advice}")
        elif trace is None and "closed unexpectedly" in said and at - began < _LONGEST_START_SECONDS:
            trace = Trace(server, at, "it ended before it answered", "\n".join(output))
    return trace
