"""What a release stored opens whole in this one."""

import shutil
import sys
import time

import pytest

from tests.release.stored import ERROR, FIRST, FOLDER, SECOND, in_place
from tests.support.needs import need
from tests.support.unprivileged import Unprivileged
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


def test_a_released_store_that_cannot_be_migrated_in_place_is_still_read_whole(world):
    shutil.copytree(FOLDER / "format-1/state", world.state)
    user = Unprivileged(world)
    database = world.state / "store.db"
    released = content(database)
    database.chmod(0o400)
    count = (
        "from healthd.store import Store; s = Store(); s.db.refresh(); print(len(s.journal.oldest_first()), s.db.level)"
    )
    program, *rest = [*user.prefix, sys.executable, "-c", count]
    assert (world.spawn(*rest, program=program).out, content(database)) == ("1 elsewhere\n", released)
    database.chmod(0o600)
    assert world.spawn(*rest, program=program).out == "1 home\n"


def test_a_change_that_the_release_left_unfinished_is_settled(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    [action] = world.json("recover")["actions"]
    temporary = v3.pm.rename(v3.pm.with_name(f".healthd-{action['id']}.tmp"))
    as_released = "json_remove(details, '$.nonce', '$.has_undo')"
    world.store().db.write(f"UPDATE journal SET state = 'pending', details = {as_released}")
    assert (len(world.repairs("failed")), temporary.exists()) == (1, False)
