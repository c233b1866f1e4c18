from typing import ClassVar, Literal

from pydantic import Field

from healthd.settings.model import Section, Table


class MemoryServer(Table):
    command: str = Field(default="", description="The program of a stdio server.")
    args: list[str] = Field(default=[], description="Its arguments.")
    env: dict[str, str] = Field(default={}, description="Variables added to its environment.")
    cwd: str = Field(default="", description="Its folder; by default the workspace.")
    url: str = Field(default="", description="The address of an SSE or streamable HTTP server.")
    transport: Literal["", "sse", "http"] = Field(default="", description="By default both are tried.")
    headers: dict[str, str] = Field(default={}, description="Sent with each request. `${NAME}` is expanded.")
    profile: str = Field(default="", description="By default, chosen by the server's tools.")


class MemorySettings(Section):
    """Memory servers, and the queue that stands in for them in an outage."""

    key: ClassVar[str] = "memory"

    servers: dict[str, MemoryServer] = Field(default={}, description="Servers that no agent's config names.")
    include: list[str] = Field(default=[], description="MCP entries that are memory servers, whatever their name.")
    exclude: list[str] = Field(default=[], description="MCP entries that are not.")
    timeout: float = Field(default=10, gt=0, le=600, description="Seconds that a server may take over one call.")
    max_queued: int = Field(default=50_000, ge=1, description="The most writes that wait for one server.")
    max_queue_mib: float = Field(default=64, gt=0, le=1024, description="The most that one server's queue holds.")
