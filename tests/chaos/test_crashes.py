"""SIGKILL at every step: each file is wholly old or wholly new, and the journal says which."""

import datetime
import shutil
import sqlite3

import pytest

from healthd.memory import replay
from healthd.recovery.settling import settle_all
from healthd.store.database import Database
from tests.chaos.crashing import command, crash_at_each_step
from tests.support.memory.openmemory import OpenMemory
from tests.support.memory.rig import name_server
from tests.support.trees import tree_of
from tests.support.world import content, write

WHOLE = b'{"name": "shop", "port": 8765}\n'
OLD_FORMAT = ["CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"]
NEW_FORMAT = [
    *OLD_FORMAT,
    "CREATE TABLE moved (text, extra); INSERT INTO moved SELECT text, 1 FROM notes; DROP TABLE notes",
]


@pytest.mark.parametrize("action", ["recover", "undo"])
@pytest.mark.parametrize("damaged", [None, WHOLE[:10]], ids=["deleted", "cut"])
def test_a_crash_in_a_repair_or_an_undo(world, action, damaged):
    write(world.project / "healthd.toml", '[[files]]\npath = "app.json"\n')
    path = write(world.project / "app.json", WHOLE)
    world.run("diagnose")
    path.unlink() if damaged is None else path.write_bytes(damaged)
    if action == "undo":
        world.run("recover")
    old, new = (WHOLE, damaged) if action == "undo" else (damaged, WHOLE)
    shutil.copytree(world.state, world.base / "saved")
    outcomes = []
    for run in crash_at_each_step("apply", command, action):
        shutil.rmtree(world.state)
        shutil.copytree(world.base / "saved", world.state)
        path.unlink(missing_ok=True) if old is None else path.write_bytes(old)
        run()
        outcomes.append(content(path))
        applied = [one for one in world.repairs() if (one["remedy"] == "undo") == (action == "undo")]
        assert (content(path), len(applied)) in [(old, 0), (new, 1)]
        assert [content(one["backup"]) if one["backup"] else None for one in applied] == [old] * len(applied)
        assert (world.repairs("pending"), list(world.project.glob(".healthd*"))) == ([], [])
        if content(path) == old:
            assert world.run(action).status == 0
        assert content(path) == new
    assert outcomes.count(old) > 5
    assert outcomes.count(new) > 2


@pytest.mark.parametrize("action", ["restore", "undo"])
def test_a_crash_in_the_restore_of_a_folder_loses_nothing(world, action):
    folder = world.project / ".claude/skills/deploy"
    script = write(folder / "run.sh", "Then.\n")
    write(folder / "assets/logo.png", "A logo.")
    (folder / "latest").symlink_to("assets")
    world.run("diagnose")
    time, then = datetime.datetime.now().isoformat(), tree_of(folder)
    shutil.rmtree(folder)
    write(script, "Work that healthd has not seen.\n")
    before, restore = tree_of(folder), ["restore", str(folder), "--at", time, "--force"]
    if action == "undo":
        world.run(*restore)
    for live in (world.state, folder):
        shutil.copytree(live, world.base / f"saved {live.name}", symlinks=True)
    outcomes = set()
    for run in crash_at_each_step("apply_all", command, *(restore if action == "restore" else ["undo"])):
        for live in (world.state, folder):
            shutil.rmtree(live)
            shutil.copytree(world.base / f"saved {live.name}", live, symlinks=True)
        run()
        store = world.store()
        settle_all(store)
        tree = tree_of(folder)
        outcomes.add(str(sorted(tree.items())))
        assert all(tree.get(name) in (then.get(name), before.get(name)) for name in {*then, *before, *tree})
        # The journal names exactly the files that are restored, so that `undo` gives back the rest of the work.
        entries = [one for one in store.journal.oldest_first() if one.state == "applied" and not one.undoes]
        assert {str(one.path.relative_to(folder)) for one in entries} == {
            name for name in then if tree.get(name) == then[name]
        }
        if entries:
            world.run("undo")
        assert tree_of(folder) == before
    assert len(outcomes) == len(then) + 1


def test_git_sees_a_stand_in_at_no_step_of_its_making(world, v3):
    v3.pm.unlink()
    world.commit()
    world.run("diagnose")
    exclude = v3.root / ".git/info/exclude"
    users_own = content(exclude)
    shutil.copytree(world.state, world.base / "saved")
    made = []
    for run in crash_at_each_step("apply", command, "recover"):
        shutil.rmtree(world.state)
        shutil.copytree(world.base / "saved", world.state)
        for file in (v3.pm, *v3.pm.parent.glob(".healthd*")):
            file.unlink(missing_ok=True)
        exclude.write_bytes(users_own)
        run()
        made.append(v3.pm.exists())
        assert world.git("status", "--porcelain", "--", v3.pm) == ""
        assert content(exclude).endswith(users_own)
    assert made.count(False) > 5
    assert made.count(True) > 2


def test_a_crash_in_a_migration(world):
    path = world.state / "some.db"
    formats = []
    for run in crash_at_each_step("_migrate", Database, path, NEW_FORMAT):
        shutil.rmtree(world.state, ignore_errors=True)
        Database(path, OLD_FORMAT).close()
        run()
        connection = sqlite3.connect(path)
        formats.append(connection.execute("PRAGMA user_version").fetchone()[0])
        connection.close()
        assert Database(path, NEW_FORMAT).rows("SELECT * FROM moved") == [("kept", 1)]
    assert formats == [1] * (len(formats) - 1) + [2]
    assert len(formats) > 5


def test_a_crash_in_a_replay_loses_no_write_and_stores_none_twice_unflagged(world, monkeypatch):
    # This server has answered, or has heard nothing, at every step that changes the disk.
    monkeypatch.setattr(replay, "SETTLE_SECONDS", 0.05)
    server, texts = OpenMemory(), ["First note.", "Second note."]
    try:
        name_server(world, {"url": server.url("http")})
        world.run("fallback")
        for text in texts:
            world.run("memory", "add", text)
        world.store().registry.set_safe_mode(world.project, False)
        shutil.copytree(world.state, world.base / "saved")
        crashes = 0
        for run in crash_at_each_step("_deliver", command, "memory", "sync"):
            shutil.rmtree(world.state)
            shutil.copytree(world.base / "saved", world.state)
            server.memories.clear()
            crashes += run()
            assert world.run("memory", "sync").status == 0
            assert (server.texts(), world.json("memory", "status")["queued"]) == (texts, 0)
        assert crashes > 5
    finally:
        server.stop()
