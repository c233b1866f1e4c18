import pytest

from tests.memory.openmemory import OpenMemory
from tests.memory.rig import Reference


@pytest.fixture
def reference(world):
    return Reference(world)


@pytest.fixture
def openmemory():
    server = OpenMemory()
    yield server
    server.stop()
