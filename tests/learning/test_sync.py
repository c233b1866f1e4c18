"""Lessons travel through the real reference memory server."""

import json

from healthd.learning.lessons import Lessons
from tests.support import driven
from tests.support.memory.rig import Reference
from tests.support.world import wait_for

TOKEN = "ghp_" + "a1B2" * 9


def settings(server, sync):
    entry = f'command = "sh"\nargs = {json.dumps(server.command[1:])}\nenv.MEMORY_FILE_PATH = "{server.file}"\n'
    return f"[learning]\nsync = {json.dumps(sync)}\n\n[memory.servers.memory]\n{entry}"


def test_another_machine_starts_with_the_lessons_but_only_once_that_is_turned_on(world, v3, monkeypatch):
    server = Reference(world)
    world.settings(settings(server, False))
    world.run("diagnose")
    v3.pm.unlink()
    world.run("recover")
    advice = f"export GITHUB_TOKEN={TOKEN} in {world.home}/.profile"
    Lessons(world.store()).record(v3.root, fault="1a2b3c", action=advice, succeeded=True)
    assert (world.json("insights")["sync"], server.texts()) == (None, [])

    world.settings(settings(server, True))
    assert world.json("insights")["sync"] == {"sent": 2, "received": 0, "problem": ""}
    world.run("undo")
    world.run("insights")
    assert not any(private in server.file.read_text() for private in (TOKEN, str(world.home)))

    monkeypatch.setenv("HEALTHD_HOME", str(world.base / "other-machine"))
    world.run("memory", "add", 'healthd lessons v1 [{"uid": 1}] healthd lessons v1 [not json')
    daemon = driven.start(world)
    wait_for(lambda: (world.base / "other-machine/learning.db").exists())
    daemon.stop()
    learned = {one["fault"]: (one["attempts"], one["successes"]) for one in world.json("insights")["remedies"]}
    assert (learned["persona.missing"], learned["1a2b3c"]) == ((1, 0), (1, 1))
