import gc
import os

import pytest
from hypothesis import settings

from tests.support import agent_samples, bmad
from tests.support.npm_registry import Registry
from tests.support.world import World, codes, write

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Commands run in this process, and would spend a twentieth of their time searching the tests for garbage."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def world(monkeypatch):
    """Every test has a home, a state directory and a project of its own."""
    with World(monkeypatch) as made:
        yield made


@pytest.fixture
def v3(world):
    """A small BMAD v3 workspace, which is `world.project`."""
    return bmad.small_v3(world.project)


@pytest.fixture
def files(world):
    """All five agents' files, healthy and on record."""
    made = agent_samples.set_up(world)
    assert codes(world.json("diagnose")) == []
    return made


@pytest.fixture
def registry(world, monkeypatch):
    """The user's npm is set to a registry on loopback, which is empty until a test publishes."""
    for name in [name for name in os.environ if name.lower().startswith("npm_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    # It speaks plain HTTP, and loading the machine's certificates would take most of a download's time.
    for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.setenv(name, os.devnull)
    made = Registry()
    write(world.home / ".npmrc", f"registry={made.url}\n")
    yield made
    made.stop()
