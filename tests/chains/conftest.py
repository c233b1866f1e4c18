import os

import pytest

from tests.chains.registry import Registry
from tests.support.world import write


@pytest.fixture(autouse=True)
def registry(world, monkeypatch):
    """The user's npm is set to a registry on loopback, which is empty until a test publishes."""
    for name in [name for name in os.environ if name.lower().startswith("npm_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    made = Registry()
    write(world.home / ".npmrc", f"registry={made.url}\n")
    yield made
    made.stop()
