"""Call the tools of healthd's MCP server through the official client."""

import json

import anyio
from mcp import Client

from healthd.mcp_server.server import Place, build


def with_client(server, work, **options):
    async def connected():
        async with Client(server, **options) as client:
            return await work(client)

    return anyio.run(connected)


def call(world, tool, arguments=None, **options):
    result = with_client(build(Place(world.project, True)), lambda it: it.call_tool(tool, arguments), **options)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == ("error" in result.structured_content)
    return result.structured_content
