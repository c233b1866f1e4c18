import pytest

from tests.agents import samples
from tests.support.world import codes


@pytest.fixture
def files(world):
    """All five agents' files, healthy and on record."""
    made = samples.set_up(world)
    assert codes(world.json("diagnose")) == []
    return made
