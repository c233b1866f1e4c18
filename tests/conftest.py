import pytest
from hypothesis import settings

from tests.support import bmad
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def world(monkeypatch):
    """Every test has a home, a state directory and a project of its own."""
    with World(monkeypatch) as made:
        yield made


@pytest.fixture
def v3(world):
    """A small BMAD v3 workspace, which is `world.project`."""
    return bmad.small_v3(world.project)
