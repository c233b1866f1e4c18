"""Rule 1: no change without a backup. Rule 5: change as little as possible, and tell."""

import os
import stat

from tests.support.needs import need_root
from tests.support.world import codes, content, wait_for, write


def test_the_old_bytes_are_in_a_private_plain_file(world, guarded):
    daemon = guarded.start()
    cut = content(guarded.app)[:25]
    guarded.app.write_bytes(cut)
    daemon.wait_for_log("Done:")
    backup = guarded.repairs()[0]["backup"]
    assert content(backup) == cut
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in (backup, world.state, world.state / "store.db")] == [
        0o600,
        0o700,
        0o600,
    ]


def test_a_change_fails_when_its_backup_does(world, guarded):
    daemon = guarded.start()
    blocker = write(world.state / "backups", "a file where the folder should be")
    whole = content(guarded.app)
    guarded.app.write_bytes(whole[:25])
    daemon.wait_for_log("could not be backed up")
    assert content(guarded.app) == whole[:25]
    blocker.unlink()
    wait_for(lambda: content(guarded.app) == whole)


def test_an_undone_repair_is_not_made_again_even_after_a_restart_or_with_yes(world, v3, guarded):
    daemon = guarded.start()
    whole = content(v3.pm)
    v3.pm.write_text("")
    daemon.wait_for_log("Done:")
    world.run("undo")
    daemon.stop()
    guarded.start()
    guarded.catch_up()
    world.run("recover", "--yes")
    assert content(v3.pm) == b""
    world.run("recover", "--yes", "--only", v3.pm)
    assert content(v3.pm) == whole


def test_undo_leaves_a_later_edit_unless_forced_and_is_itself_undoable(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    world.run("recover")
    v3.pm.write_text("# Mine now\n")
    refused = world.run("undo", "--json")
    assert (refused.status, refused.json["error"]["code"], content(v3.pm)) == (3, "edited_since", b"# Mine now\n")
    [forced] = world.json("undo", "--force")["actions"]
    assert not v3.pm.exists()
    world.run("undo", forced["id"])
    assert content(v3.pm) == b"# Mine now\n"


def test_restore_leaves_an_edit_that_it_has_not_seen_unless_forced(world, v3):
    world.run("diagnose")
    whole = content(v3.pm)
    v3.pm.write_bytes(whole + b"More.\n")
    assert world.json("restore", v3.pm)["error"]["code"] == "edited_since"
    [action] = world.json("restore", v3.pm, "--force")["actions"]
    assert (content(v3.pm), content(action["backup"])) == (whole, whole + b"More.\n")


def test_mode_and_owner_survive(world, v3, guarded):
    need_root()
    for path in (v3.pm, guarded.app):
        os.chown(path, 1234, 5678)
        path.chmod(0o640)
    daemon = guarded.start()
    v3.pm.unlink()
    daemon.wait_for_log("Done:")
    guarded.app.write_text("")
    daemon.wait_for_log("Done:", 2)
    for status in (v3.pm.stat(), guarded.app.stat()):
        assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o640, 1234, 5678)


def test_a_symlink_survives_damage_to_its_target_and_comes_back_when_deleted(world, v3, guarded):
    target = write(v3.root / "shared/pm.md", content(v3.pm))
    whole = content(target)
    v3.pm.unlink()
    v3.pm.symlink_to("../../shared/pm.md")
    daemon = guarded.start()
    target.write_text("")
    daemon.wait_for_log("Done:")
    assert (v3.pm.is_symlink(), content(target)) == (True, whole)
    v3.pm.unlink()
    # The daemon would wait for a dotfile manager to make the link anew.
    world.run("recover")
    assert os.readlink(v3.pm) == "../../shared/pm.md"


def test_a_lossy_repair_stays_a_warning_until_accepted(world, v3):
    cut = content(v3.state)[: content(v3.state).index(b"budget")]
    v3.state.write_bytes(cut)
    report = world.json("recover")
    [action] = report["actions"]
    assert (action["remedy"], content(action["backup"]), codes(report)) == ("salvage", cut, ["state.data_lost"])
    assert action["lost"]
    assert "turns: 14" in v3.state.read_text()
    world.run("accept", v3.state)
    assert world.run("diagnose").status == 0
