"""Call the tools of healthd's MCP server through the official client."""

import json

import anyio
import pytest
from mcp import Client
from mcp.types import ElicitResult

from healthd.mcp_server.server import Place, build

either_protocol = pytest.mark.parametrize("mode", ["legacy", "auto"])


def person(action, form=None, meanwhile=lambda: None):
    async def answer(context, question):
        answer.questions.append(question)
        meanwhile()
        return ElicitResult(action=action, content=form)

    answer.questions = []
    return answer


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
