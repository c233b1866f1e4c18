import pytest

from healthd.app.memory import replay_unattended
from healthd.memory.servers import reachable
from healthd.memory.state import keys_in
from tests.support.memory.openmemory import UNAVAILABLE
from tests.support.memory.rig import name_server
from tests.support.world import write


@pytest.mark.parametrize(
    ("settings", "delivered"),
    [("", 1), ('[remedies]\nmemory-replay = "ask"\n', 0), ('[remedies]\nmemory-replay = "never"\n[typo\n', 0)],
)
def test_an_unattended_replay_follows_the_policy_even_beside_a_typo(world, openmemory, settings, delivered):
    name_server(world, {"url": openmemory.url("http")})
    openmemory.says = UNAVAILABLE
    world.run("memory", "add", "a fact")
    openmemory.says = ""
    server = reachable(world.store(), *keys_in(world.state), [])
    write(world.project / "healthd.toml", settings)
    assert replay_unattended(world.store(), server, world.project, []).delivered == delivered
    assert openmemory.texts() == ["a fact"] * delivered
