"""A registered workspace that no daemon guards."""

import json
import signal

from tests.support import driven
from tests.support.world import codes, write

UNGUARDED = "workspace.unguarded"


def told(world):
    event = {"session_id": "s", "cwd": str(world.project), "hook_event_name": "SessionStart"}
    return world.spawn("hook", "claude", input=json.dumps(event)).out


def test_diagnose_and_the_hook_say_so_exactly_while_it_is_true(world, v3):
    assert UNGUARDED not in codes(world.json("diagnose"), "info") and told(world) == ""
    world.store().registry.register(world.project)
    assert "no daemon" in told(world) and "healthd run" in told(world)
    report = world.json("diagnose")
    assert (report["status"], codes(report, "info")) == ("healthy", [UNGUARDED])

    daemon = driven.start(world)
    assert codes(world.json("diagnose"), "info") == [] and told(world) == ""
    daemon.stop(signal.SIGKILL)
    assert "no daemon" in told(world) and UNGUARDED not in daemon.log

    world.run("forget")
    assert told(world) == ""


def test_it_can_be_ignored_and_a_damaged_registry_hides_nothing_else(world, v3):
    world.run("init")
    write(world.project / "healthd.toml", f'[ignore]\ncodes = ["{UNGUARDED}"]\n')
    assert told(world) == ""
    write(world.project / "healthd.toml", "")
    v3.pm.unlink()
    world.run("diagnose")
    write(world.state / "workspaces.json", '{"format": 1, "scopes": [')
    assert "pm.md" in told(world)
