import contextlib

import pytest

from healthd.memory import delivery, replay
from tests.support.memory.openmemory import OpenMemory, Scripted
from tests.support.memory.plain import ADD, PROBE, SEARCH, Notes
from tests.support.memory.rig import Reference
from tests.support.world import write


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    """Between a command's tries, and before it looks for a write. The mocks are done with one before they hang up."""
    monkeypatch.setattr(delivery, "FIRST_PAUSE", 0.005)
    monkeypatch.setattr(replay, "SETTLE_SECONDS", 0.01)


@pytest.fixture
def reference(world):
    return Reference(world)


@pytest.fixture
def openmemory():
    server = OpenMemory()
    yield server
    server.stop()


@pytest.fixture
def scripted():
    """Makes a `Scripted` server."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, **options):
            stack.callback((server := Scripted(*arguments, **options)).stop)
            return server

        yield start


@pytest.fixture
def notes():
    with contextlib.closing(Notes()) as server:
        yield server


@pytest.fixture
def other():
    with contextlib.closing(Notes()) as server:
        yield server


@pytest.fixture
def describe(world, notes):
    """Writes the workspace's settings for the server `mine`."""

    def in_settings(lines=PROBE + ADD + SEARCH, url=None, *, trust=True, timeout=10):
        text = f'[memory]\ntimeout = {timeout}\n[memory.servers.mine]\nurl = "{url or notes.url}"\n{lines}'
        write(world.project / "healthd.toml", text)
        if trust:
            assert world.run("trust", "--yes").status == 0

    return in_settings
