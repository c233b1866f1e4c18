"""Rule 2, for what a person does by hand."""

import os
import shutil

import pytest

from tests.support.world import codes, content, snapshot, wait_for, write


def test_deleting_a_files_last_block_is_an_edit(world, v3, guarded):
    daemon = guarded.start()
    edited = content(v3.pm).rpartition(b"\n## Part")[0]
    v3.pm.write_bytes(edited)
    daemon.wait_for_copy(v3.pm)
    guarded.catch_up()
    assert (content(v3.pm), guarded.repairs(), codes(world.json("diagnose"))) == (edited, [], [])


def test_a_suspected_wipe_needs_consent_and_is_no_last_good_copy(world, v3, guarded):
    guarded.start()
    whole = content(v3.pm)
    v3.pm.write_bytes(b"# Product Manager\n")
    guarded.catch_up()
    report = world.json("recover")
    assert (codes(report), [one["outcome"] for one in report["actions"]]) == (["persona.wiped"], ["needs_consent"])
    assert world.store().versions.last_good_bytes(v3.pm) == whole
    assert world.json("status")["workspaces"][0]["pending_consents"][0]["path"] == str(v3.pm)
    world.run("recover", "--yes")
    assert content(v3.pm) == whole


def test_accepting_a_wipe_makes_it_the_last_good_copy(world, v3):
    world.run("diagnose")
    v3.pm.write_bytes(b"# Short\n")
    world.run("accept", v3.pm)
    assert world.run("diagnose").status == 0
    v3.pm.unlink()
    world.run("recover")
    assert content(v3.pm) == b"# Short\n"


def test_the_users_own_settings_can_make_wipes_automatic(world, v3, guarded):
    world.settings('[remedies]\nrestore-wipe = "auto"\n')
    guarded.start()
    whole = content(v3.pm)
    v3.pm.write_bytes(b"# Product Manager\n")
    wait_for(lambda: content(v3.pm) == whole)


def test_a_half_finished_edit_is_reported_with_its_place_and_not_rolled_back(world, guarded):
    guarded.start()
    edit = content(guarded.app).replace(b"8765,", b'8765,\n  "host": ,')
    guarded.app.write_bytes(edit)
    guarded.catch_up()
    [finding] = [one for one in world.json("recover")["findings"] if one["path"] == str(guarded.app)]
    assert (finding["code"], finding["line"], finding["column"]) == ("config.syntax", 4, 11)
    assert content(guarded.app) == edit


def test_conflict_markers_are_never_resolved(world, v3, guarded):
    guarded.start()
    conflict = content(v3.pm) + b"<<<<<<< ours\nOne.\n=======\nTwo.\n>>>>>>> theirs\n"
    v3.pm.write_bytes(conflict)
    guarded.catch_up()
    assert (codes(world.json("recover", "--yes")), content(v3.pm)) == (["persona.conflict"], conflict)


def test_a_file_that_nothing_requires_may_be_deleted(world, v3, guarded):
    guarded.start()
    v3.unused.unlink()
    guarded.catch_up()
    report = world.json("recover", "--yes")
    assert (report["status"], codes(report, "info"), v3.unused.exists()) == ("healthy", ["task.deleted"], False)
    world.run("restore", v3.unused)
    assert v3.unused.exists()


def test_a_file_may_be_deleted_once_the_config_stops_naming_it(world, v3, guarded):
    guarded.start()
    v3.config.write_text(v3.config.read_text().replace('- Persona: "po.md"', '- Persona: "pm.md"'))
    v3.po.unlink()
    guarded.catch_up()
    assert (v3.po.exists(), codes(world.json("diagnose"))) == (False, [])


def test_a_rename_is_followed(world, v3, guarded):
    daemon = guarded.start()
    renamed = v3.pm.rename(v3.pm.with_name("lead.md"))
    guarded.catch_up()
    assert not v3.pm.exists()
    v3.config.write_text(v3.config.read_text().replace("pm.md", "lead.md"))
    daemon.wait_for_copy(v3.config)
    assert world.run("diagnose").status == 0
    whole = content(renamed)
    renamed.unlink()
    guarded.catch_up()
    wait_for(lambda: content(renamed) == whole)


def test_a_second_deletion_is_intent(world, v3, guarded):
    daemon = guarded.start()
    v3.pm.unlink()
    daemon.wait_for_log("Done:")
    v3.pm.unlink()
    guarded.catch_up()
    assert [action["outcome"] for action in world.json("recover")["actions"]] == ["needs_consent"]
    assert not v3.pm.exists()


def test_a_vanished_folder_needs_consent(world, v3, guarded):
    guarded.start()
    whole = content(v3.task)
    shutil.rmtree(v3.task.parent)
    guarded.catch_up()
    world.run("recover")
    assert not v3.task.parent.exists()
    world.run("recover", "--yes")
    assert content(v3.task) == whole
    assert v3.unused.exists()
    world.run("undo")
    world.run("undo")
    assert not v3.task.parent.exists()


def test_mass_loss_needs_consent(world, v3, guarded):
    guarded.start()
    for persona in list(v3.pm.parent.iterdir()):
        persona.unlink()
    guarded.catch_up()
    assert {action["outcome"] for action in world.json("recover")["actions"]} == {"needs_consent"}
    assert list(v3.pm.parent.iterdir()) == []
    assert world.run("recover", "--yes").status == 0


def test_accepting_a_removed_install_ends_its_guard(world, v3):
    world.run("diagnose")
    shutil.rmtree(v3.base)
    assert world.run("diagnose").status == 2
    world.run("accept", v3.base)
    report = world.json("diagnose")
    assert (report["status"], report["files"]) == ("healthy", 1)


def test_an_emptied_optional_file_that_still_parses_needs_consent(world):
    notes = write(world.project / "notes/a.md", "Keep this.\n")
    write(world.project / "healthd.toml", '[[files]]\npath = "notes/*.md"\nrole = "task"\n')
    world.run("diagnose")
    notes.write_text("")
    assert [action["outcome"] for action in world.json("recover")["actions"]] == ["needs_consent"]
    world.run("recover", "--yes")
    assert content(notes) == b"Keep this.\n"


@pytest.mark.parametrize("loss", ["bmad-agent", "bmad-agent/personas/*"])
def test_consent_brings_a_mass_loss_back_whole_and_no_more(world, v3, loss):
    write(v3.base / "personas/spare.md", "# Spare\n")
    world.run("diagnose")
    v3.state.unlink()
    before = snapshot(v3.root)
    for path in list(v3.root.glob(loss)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert {one["outcome"] for one in world.json("recover")["actions"]} == {"needs_consent"}
    world.run("recover", "--yes")
    assert snapshot(v3.root) == before


def test_an_empty_path_accepts_nothing(world, v3):
    v3.pm.unlink()
    assert world.run("accept", "").status == 3
    assert world.json("diagnose")["status"] == "critical"


@pytest.mark.parametrize("in_place", [True, False])
def test_a_rename_is_known_after_an_edit_that_healthd_never_saw(world, v3, in_place):
    world.run("diagnose")
    edited = write(v3.pm if in_place else world.base / "draft", content(v3.pm) + b"More.\n")
    os.utime(edited, (0, 0))
    edited.rename(v3.pm).rename(v3.pm.with_name("lead.md"))
    [action] = world.json("recover")["actions"]
    assert (action["outcome"], action["reason"]) == ("needs_consent", "it was renamed")


def test_a_rename_is_known_after_a_checkout_that_healthd_never_saw(world, v3):
    world.commit()
    write(v3.pm, "A draft that shares no line with the commit.\n" * 30)
    world.run("diagnose")
    world.git("reset", "--hard")
    write(v3.pm, content(v3.pm) + b"More.\n").rename(v3.pm.with_name("lead.md"))
    [action] = world.json("recover")["actions"]
    assert (action["outcome"], action["reason"]) == ("needs_consent", "it was renamed")
