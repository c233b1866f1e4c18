"""What a release stored opens whole in this one."""

import shutil
import time

import pytest

from tests.release.stored import ERROR, FIRST, FOLDER, SECOND, in_place
from tests.support.needs import need
from tests.support.world import content


@pytest.mark.parametrize("stored", sorted(FOLDER.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_state_directory_opens_whole(world, stored, monkeypatch):
    shutil.copytree(stored / "state", world.state)
    with in_place() as root:
        need(root.resolve() == root, "a /tmp that is no symlink")
        shutil.copytree(stored / "workspace", root, dirs_exist_ok=True)
        # Or else pruning would rightly take the old versions.
        (made_at,) = world.store().db.rows("SELECT max(at) FROM journal")[0]
        now, shift = time.time, made_at + 60 - time.time()
        monkeypatch.setattr(time, "time", lambda: now() + shift)

        [workspace] = world.json("status")["workspaces"]
        assert (workspace["path"], workspace["mode"], workspace["queued"]) == (str(root), "safe", 1)
        assert "The shop opens at nine." in world.run("memory", "search", "shop").out
        assert "Install PyYAML." in str(world.json("triage", input=ERROR)["known"])
        assert "restore-last-good" in [one["remedy"] for one in world.json("insights")["remedies"]]

        history = world.json("history", "app.json")
        assert ([one["size"] for one in history["versions"]], len(history["repairs"])) == ([len(SECOND), len(FIRST)], 1)
        world.run("undo", history["repairs"][0]["id"])
        assert content(root / "app.json") == SECOND[:9]
        world.run("restore", "app.json", "--version", history["versions"][1]["id"])
        assert content(root / "app.json") == FIRST
