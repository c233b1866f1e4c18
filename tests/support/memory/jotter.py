"""A memory server on the official SDK that no profile knows. Run as a script with a file, it serves stdio."""

import contextlib
import socket
import sys
import threading
from pathlib import Path
from typing import Literal

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field


class Receipt(BaseModel):
    state: Literal["kept"]
    number: int = Field(ge=1)


def jotter(file):
    server = MCPServer("jotter", log_level="ERROR")

    @server.tool(annotations=ToolAnnotations(read_only_hint=False, destructive_hint=False))
    async def jot(text: str, ctx: Context) -> Receipt:
        await ctx.report_progress(1, 1)
        with file.open("a") as stream:
            stream.write(f"{text}\n")
        return Receipt(state="kept", number=len(file.read_text().splitlines()))

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def recall(query: str) -> list[str]:
        return [line for line in file.read_text().splitlines() if query in line]

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def ponder(ctx: Context) -> str:
        try:
            await ctx.report_progress(1, 2)
            await anyio.sleep_forever()
        finally:
            file.with_suffix(".cancelled").touch()
        return ""

    @server.tool(annotations=ToolAnnotations(destructive_hint=True))
    def start_over() -> str:
        file.write_text("")
        return "Done"

    @server.resource("jotter://about")
    def about() -> str:
        return "A jotter"

    @server.prompt()
    def review(topic: str) -> str:
        return f"Review {topic}"

    return server


@contextlib.contextmanager
def serving(file, transport):
    """The proxy's arguments for a jotter. Over HTTP it runs in this process, which has the SDK loaded already."""
    if transport == "stdio":
        yield ["--", sys.executable, __file__, str(file)]
        return
    app, path = (jotter(file).sse_app(), "sse") if transport == "sse" else (jotter(file).streamable_http_app(), "mcp")
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield ["--url", f"http://127.0.0.1:{listener.getsockname()[1]}/{path}"]
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    jotter(Path(sys.argv[1])).run()
