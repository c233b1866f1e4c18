"""Rule 4."""

import contextlib
import sqlite3

from tests.support.world import codes, content, wait_for, write


def test_a_stand_in_is_degraded_uncommitted_never_copied_and_gives_way(world, v3, guarded):
    whole = content(v3.pm)
    v3.pm.unlink()
    world.commit()
    daemon = guarded.start()
    daemon.wait_for_log("is degraded")
    assert "Product Manager" in v3.pm.read_text()
    assert content(v3.pm) != content(v3.po)
    assert world.git("status", "--porcelain") == ""
    assert (codes(world.json("diagnose")), world.json("history", v3.pm)["versions"]) == (["persona.stand_in"], [])

    write(v3.pm.with_name("pm.md.bak"), whole)
    wait_for(lambda: content(v3.pm) == whole)
    wait_for(lambda: "pm.md\n" in world.git("status", "--porcelain"))
    assert "healthd" not in (v3.root / ".git/info/exclude").read_text()


def test_a_committed_stand_in_is_still_known_and_an_older_commit_replaces_it(world, v3):
    whole = content(v3.pm)
    v3.pm.unlink()
    world.run("recover")
    stand_in = content(v3.pm)
    for data in (whole, stand_in.replace(b"\n", b"\r\n")):
        v3.pm.write_bytes(data)
        world.commit()
    assert codes(world.json("diagnose")) == ["persona.stand_in"]
    world.run("recover")
    assert content(v3.pm) == whole


def test_a_stand_in_that_was_never_written_hides_no_file_from_git(world, v3):
    v3.pm.unlink()
    world.commit()
    exclude = content(v3.root / ".git/info/exclude")
    world.run("diagnose")
    with contextlib.closing(sqlite3.connect(world.store().db.path)) as store:
        store.execute("CREATE TRIGGER refuse BEFORE INSERT ON journal BEGIN SELECT RAISE(ABORT, 'no'); END")
    assert [action["outcome"] for action in world.json("recover")["actions"]] == ["failed"]
    assert (v3.pm.exists(), content(v3.root / ".git/info/exclude")) == (False, exclude)


def test_an_edited_stand_in_is_the_users(world, v3):
    v3.pm.unlink()
    world.commit()
    world.run("recover")
    mine = content(v3.pm) + b"Always answer in Welsh.\n"
    v3.pm.write_bytes(mine)
    write(v3.pm.with_name("pm.md.bak"), "# An old one\n")
    assert (world.run("recover", "--yes").status, content(v3.pm)) == (0, mine)
    assert "pm.md\n" in world.git("status", "--porcelain")


def test_a_stand_in_goes_when_nothing_names_it(world, v3):
    v3.po.unlink()
    world.run("recover")
    v3.config.write_text(v3.config.read_text().replace("po.md", "pm.md"))
    assert [action["remedy"] for action in world.json("recover")["actions"]] == ["withdraw-stand-in"]
    assert (v3.po.exists(), world.run("diagnose").status) == (False, 0)


def test_a_cut_off_value_is_lost_not_completed(world, guarded):
    guarded.app.write_text('{\n  "name": "shop",\n  "port": 87')
    [action] = world.json("recover", "--yes")["actions"]
    assert action["lost"]
    assert "shop" in guarded.app.read_text()
    assert "87" not in guarded.app.read_text()
