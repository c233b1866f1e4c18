import math
import random
import time

import pytest

from healthd.learning.samples import _thinned, forecast
from tests.support.disk_filling import fill_under_a_daemon
from tests.support.world import codes


def forecasts(room_at, seconds, every=1.0):
    """Each forecast along the way, with its time, from samples thinned as they are on disk."""
    samples, found = [], []
    for step in range(int(seconds / every)):
        samples = _thinned([*samples, (step * every, room_at(step * every))])
        if end := forecast(samples):
            found.append((step * every, end))
    return found


@pytest.mark.parametrize(("idle", "filling", "every"), [(0, 20, 1), (300, 60, 1), (86400, 2 * 86400, 900)])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_steady_fill_is_foretold_before_half_time_and_within_a_quarter(idle, filling, every, noise):
    chance = random.Random(3)

    def room(at):
        return 1000 * min(1, 1 - (at - idle) / filling) + chance.uniform(-1000, 1000) * noise

    at, end = forecasts(room, idle + filling * 0.6, every)[0]
    assert idle < at < idle + filling / 2
    assert end.seconds_left == pytest.approx(idle + filling - at, rel=0.25)


@pytest.mark.parametrize(
    "room",
    [
        lambda at: 1000,
        lambda at: 1000 + 50 * math.sin(at * 7),
        lambda at: 1000 - 25 * (at % 11),
        lambda at: 1000 if at < 40 else 300,
        lambda at: 100 + at,
    ],
    ids=["flat", "noisy", "saw-tooth", "one large download", "emptying"],
)
def test_no_forecast_without_a_steady_fill(room):
    assert forecasts(room, 120) == []


def test_deep_teeth_look_like_a_fill_only_the_first_time():
    assert {at // 20 for at, _ in forecasts(lambda at: 1000 - 40 * (at % 20), 200)} == {0}


def test_a_forecast_ends_when_the_filling_stops():
    assert max(at for at, _ in forecasts(lambda at: 1000 - 20 * min(at, 25), 120)) < 35


def test_the_daemon_warns_of_a_real_disk_that_is_filling(world):
    warned_at, seconds_left = fill_under_a_daemon(world, 30)
    assert (warned_at < 27, seconds_left > 0) == (True, True)


def test_a_queue_that_fills_steadily_is_foretold(world, v3, monkeypatch):
    world.settings('[memory]\nmax_queued = 10\n\n[memory.servers.memory]\ncommand = "false"\n')
    world.run("fallback")
    now = time.time
    for minute in range(5):
        monkeypatch.setattr(time, "time", lambda minute=minute: now() + 60 * minute)
        world.run("memory", "add", f"Note {minute}")
        predictions = {one["code"]: one for one in world.json("insights")["predictions"]}
    assert predictions["memory.queue_forecast"]["seconds_left"] == pytest.approx(300, rel=0.25)
    assert "memory.queue_forecast" in codes(world.json("diagnose"))
