import contextlib

import pytest

from tests.support.memory.openmemory import OpenMemory, Scripted
from tests.support.memory.rig import Reference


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
