"""What an agent's own logs say of its MCP servers' starts, and which entries it uses in a folder."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from healthd.mcp_entries.config import McpConfig

DAY = 86400.0


class Trace(NamedTuple):
    """One start of one server."""

    server: str
    at: float
    failure: str = ""
    """In the agent's words. Empty if the server started."""
    output: str = ""
    """The end of the server's standard error."""
    folder: str = ""
    """Where the agent ran, if the log says."""
    is_output_shared: bool = False
    """The log names only the program that wrote `output`, and other servers run that program too."""


class Traces(NamedTuple):
    agent: str
    find: Callable[[Collection[str]], list[Path]] = lambda _: []
    """The logs that may tell of the servers with these names. They are read again only when one changes."""
    read: Callable[[Sequence[Path], Mapping[str, str]], Iterable[Trace]] = lambda _logs, _programs: ()
    """From those logs, given each server's name and program. Raises OSError."""
    counts_for: float = 30 * DAY
    """For how many seconds a failure is reported, if nothing later is known."""
    configs_in: Callable[[Path], Iterable[McpConfig]] = lambda _: ()
    """Those that override the user's entries when the agent runs in a folder, the strongest first."""
    is_off: Callable[[str, Path | None], bool] = lambda _name, _folder: False
    """Whether a list outside its entry switches a server off: in a folder, or with None, everywhere."""
    start_limits: tuple[tuple[str, float], ...] = ()
    """The keys by which an entry limits the time for its start, each with its unit in seconds."""
