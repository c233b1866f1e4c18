import pytest

from healthd.system import child
from tests.support.databases import make


@pytest.fixture
def looks(monkeypatch):
    """Each call of the child. Its work is done in this process, which saves the time of its start."""
    calls = []
    monkeypatch.setattr(child, "call_in_child", lambda work, _: calls.append(work) or work())
    return calls


@pytest.fixture
def state(world):
    return make(world.home / ".codex/state_5.sqlite")
