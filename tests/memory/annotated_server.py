"""A memory server on the official SDK that no profile knows. Its arguments: a file, then any transport and port."""

import sys
from pathlib import Path
from typing import Literal

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

FILE = Path(sys.argv[1])
server = MCPServer("jotter", log_level="ERROR")


class Receipt(BaseModel):
    state: Literal["kept"]
    number: int = Field(ge=1)


@server.tool(annotations=ToolAnnotations(read_only_hint=False, destructive_hint=False))
async def jot(text: str, ctx: Context) -> Receipt:
    await ctx.report_progress(1, 1)
    with FILE.open("a") as file:
        file.write(f"{text}\n")
    return Receipt(state="kept", number=len(FILE.read_text().splitlines()))


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def recall(query: str) -> list[str]:
    return [line for line in FILE.read_text().splitlines() if query in line]


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def ponder(ctx: Context) -> str:
    try:
        await ctx.report_progress(1, 2)
        await anyio.sleep_forever()
    finally:
        FILE.with_suffix(".cancelled").touch()
    return ""


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def start_over() -> str:
    FILE.write_text("")
    return "Done"


@server.resource("jotter://about")
def about() -> str:
    return "A jotter"


@server.prompt()
def review(topic: str) -> str:
    return f"Review {topic}"


server.run(sys.argv[2], port=int(sys.argv[3])) if sys.argv[2:] else server.run()
