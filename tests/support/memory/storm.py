"""Write through the proxy with the official client, while the server and the proxy are killed at random."""

import contextlib
import os
import random
import threading

import anyio
import psutil
from mcp import Client, MCPError, StdioServerParameters

from tests.support.world import HEALTHD, wait_for


def proxy_for(*arguments, env=None):
    return StdioServerParameters(
        command=HEALTHD, args=["memory", "proxy", *arguments], env={**os.environ, **(env or {})}
    )


def storm(world, command, env, write, count, kills, seed=5):
    """`write(n)` gives a tool and its arguments. Returns the numbers that were acknowledged, and all are delivered."""
    chance, acknowledged, numbers = random.Random(seed), [], iter(range(count))
    points = sorted(chance.sample(range(1, count - 1), kills))
    victims = {point: ("server", "proxy", "server", "both")[at % 4] for at, point in enumerate(points)}

    def kill(proxy, victim):
        with contextlib.suppress(psutil.Error):
            for process in [*proxy.children() * (victim != "proxy"), *[proxy] * (victim != "server")]:
                process.kill()

    async def one_life():
        others = set(psutil.Process().children())
        async with Client(proxy_for("--", *command, env=env)) as client:
            (proxy,) = set(psutil.Process().children()) - others
            for number in numbers:
                if number in victims:
                    threading.Timer(chance.uniform(0, 0.008), kill, (proxy, victims[number])).start()
                try:
                    result = await client.call_tool(*write(number))
                except MCPError:
                    return False
                assert not result.is_error, result
                acknowledged.append(number)
        return True

    while not anyio.run(one_life):
        pass
    wait_for(lambda: world.run("memory", "sync").status == 0, "the queue to drain", 120)
    return acknowledged
