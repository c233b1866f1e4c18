import contextlib

import pytest

from healthd.memory import delivery
from tests.support.memory.openmemory import OpenMemory, Scripted
from tests.support.memory.rig import Reference


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    """Between a command's tries to reach a server that is down."""
    monkeypatch.setattr(delivery, "FIRST_PAUSE", 0.005)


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
