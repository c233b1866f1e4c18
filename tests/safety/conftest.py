import pytest

from tests.support import driven
from tests.support.world import content, wait_for, write


class Guarded:
    """The small v3 workspace under a running daemon, with some JSON files beside it."""

    def __init__(self, world, v3):
        self.world = world
        self.app = write(v3.root / "app.json", '{\n  "name": "shop",\n  "port": 8765,\n  "tags": ["a", "b"]\n}\n')
        self._canaries = [write(v3.root / f"canaries/{number}.json", "[1]") for number in range(6)]
        write(v3.root / "healthd.toml", '[[files]]\npath = "app.json"\n\n[[files]]\npath = "canaries/*.json"\n')

    def start(self):
        self.daemon = driven.start(self.world)
        return self.daemon

    def catch_up(self):
        """Returns once the daemon has repaired later damage, and so has had its chance at all before it."""
        canary = self._canaries.pop()
        canary.write_text("")
        self.daemon.clock.let_pass(driven.A_MOMENT)
        wait_for(lambda: content(canary) == b"[1]", "the canary's repair")
        wait_for(lambda: any(one["path"] == str(canary) for one in self.world.repairs()))

    def repairs(self):
        return [one for one in self.world.repairs() if "/canaries/" not in one["path"]]


@pytest.fixture
def guarded(world, v3):
    return Guarded(world, v3)
