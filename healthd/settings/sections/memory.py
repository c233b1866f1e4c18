from typing import ClassVar, Literal

from healthd.model.table import Table, field
from healthd.settings.model import Section


class MemoryServer(Table):
    command: str = field(default="", description="The program of a stdio server.")
    args: list[str] = field(default=[], description="Its arguments.")
    env: dict[str, str] = field(default={}, description="Variables added to its environment.")
    cwd: str = field(default="", description="Its folder; by default the workspace.")
    url: str = field(default="", description="The address of an SSE or streamable HTTP server.")
    transport: Literal["", "sse", "http"] = field(default="", description="By default both are tried.")
    headers: dict[str, str] = field(default={}, description="Sent with each request. `${NAME}` is expanded.")
    profile: str = field(default="", description="By default, chosen by the server's tools.")


class MemorySettings(Section):
    """Memory servers, and the queue that stands in for them in an outage."""

    key: ClassVar[str] = "memory"

    servers: dict[str, MemoryServer] = field(default={}, description="Servers that no agent's config names.")
    include: list[str] = field(default=[], description="MCP entries that are memory servers, whatever their name.")
    exclude: list[str] = field(default=[], description="MCP entries that are not.")
    timeout: float = field(default=10, gt=0, le=600, description="Seconds that a server may take over one call.")
    max_queued: int = field(default=50_000, ge=1, description="The most writes that wait for one server.")
    max_queue_mib: float = field(default=64, gt=0, le=1024, description="The most that one server's queue holds.")
