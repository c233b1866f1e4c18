import contextlib
import os
import sqlite3

import anyio
import pytest
from mcp import Client

from tests.support.memory import jotter
from tests.support.memory.rig import entity, memory_service
from tests.support.memory.storm import proxy_for, storm
from tests.support.world import wait_for, write


def test_every_acknowledged_write_survives_sigkill_in_order(world, reference):
    acknowledged = storm(world, reference.direct, reference.env, lambda n: ("create_entities", entity(str(n))), 1000, 8)
    stored = list(map(int, reference.names()))
    assert len(acknowledged) >= 992 and set(acknowledged) <= set(stored) and stored == sorted(set(stored))


def test_the_same_with_mcp_memory_service(world):
    command, env = memory_service(world)
    count = int(os.environ.get("HEALTHD_TEST_WRITES", 100))
    acknowledged = storm(
        world, command, env, lambda n: ("memory_store", {"content": f"fact {n}"}), count, 2 + count // 125
    )
    with contextlib.closing(sqlite3.connect(env["MCP_MEMORY_SQLITE_PATH"])) as connection:
        stored = [int(text.split()[1]) for (text,) in connection.execute("SELECT content FROM memories ORDER BY id")]
    assert acknowledged and set(acknowledged) <= set(stored) and stored == sorted(set(stored))
    assert world.json("memory", "status")["held"] == 0


@pytest.mark.parametrize(
    ("transport", "mode"),
    [("stdio", "auto"), ("streamable-http", "auto"), ("streamable-http", "legacy"), ("sse", "legacy")],
)
def test_a_server_with_no_profile_in_each_era_and_transport(world, transport, mode):
    file = write(world.base / "jots.txt", "")

    async def use(upstream):
        async with Client(proxy_for(*upstream), mode=mode) as client:
            assert client.protocol_version == ("2026-07-28" if mode == "auto" else "2025-11-25")
            progressed = anyio.Event()

            async def on_progress(*_):
                progressed.set()

            stored = await client.call_tool("jot", {"text": "one"}, progress_callback=on_progress)
            assert stored.structured_content == {"state": "kept", "number": 1}
            await progressed.wait()
            assert (await client.read_resource("jotter://about")).contents[0].text == "A jotter"
            assert (await client.get_prompt("review", {"topic": "x"})).messages[0].content.text == "Review x"
            progressed = anyio.Event()
            async with anyio.create_task_group() as group:
                group.start_soon(lambda: client.call_tool("ponder", progress_callback=on_progress))
                await progressed.wait()
                group.cancel_scope.cancel()
            await anyio.to_thread.run_sync(wait_for, file.with_suffix(".cancelled").exists)
            world.run("fallback")
            assert "Queued" in (await client.call_tool("jot", {"text": "two"})).content[0].text
            assert "two" in (await client.call_tool("recall", {"query": "two"})).content[0].text
            assert (await client.call_tool("start_over")).is_error
            world.run("fallback", "--off")
            await anyio.to_thread.run_sync(wait_for, lambda: file.read_text() == "one\ntwo\n")

    with jotter.serving(file, transport) as upstream:
        anyio.run(use, upstream)
