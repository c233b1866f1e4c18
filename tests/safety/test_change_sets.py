"""A bare `undo` takes back one logical act, whole."""

import os
import shutil
import time

import pytest

from tests.support.world import codes, content, snapshot, write


@pytest.mark.parametrize("agent", [["claude"], ["claude", "--project"], ["codex"], ["gemini"]], ids=" ".join)
def test_an_integration_goes_back_whole(world, agent):
    write(world.home / ".claude/settings.json", '{"model": "opus"}\n')
    write(world.home / ".claude.json", '{"numStartups": 3}')
    write(world.project / "CLAUDE.md", "Be brief.\n")
    before = snapshot(world.home), snapshot(world.project)
    made = world.json("integrate", *agent)["actions"]
    assert len(made) > 2 and len({one["change_set"] for one in world.repairs()}) == 1
    assert len(world.json("undo")["actions"]) == len(made)
    assert (snapshot(world.home), snapshot(world.project)) == before
    report = world.json("recover", "--yes")
    assert (codes(report), report["actions"], world.json("undo")["error"]["code"]) == ([], [], "nothing_to_undo")


def test_an_id_takes_back_one_change_and_a_bare_undo_the_rest(world):
    first, *rest = world.json("integrate", "claude")["actions"]
    assert [one["path"] for one in world.json("undo", first["id"])["actions"]] == [first["path"]]
    assert all(os.path.exists(one["path"]) for one in rest)
    assert len(world.json("undo")["actions"]) == len(rest) and snapshot(world.home) == {}


def test_one_edited_file_keeps_the_whole_set(world):
    first, *_ = world.json("integrate", "claude")["actions"]
    with open(first["path"], "a") as file:
        file.write("\n")
    before = snapshot(world.home)
    error = world.json("undo")["error"]
    assert (error["code"], first["path"] in error["message"], snapshot(world.home)) == ("edited_since", True, before)
    world.run("undo", "--force")
    assert snapshot(world.home) == {}


def test_separate_repairs_of_one_recover_stay_separate(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    v3.task.write_text("")
    assert len(world.json("recover")["actions"]) == 2
    assert [len(world.json("undo")["actions"]) for _ in range(2)] == [1, 1]


def test_a_folders_restore_is_one_set_and_leaves_other_repairs_out(world, v3):
    whole = snapshot(v3.root)
    world.run("diagnose")
    shutil.rmtree(v3.base / "personas")
    v3.config.write_text("")
    world.run("recover", "--yes")
    assert snapshot(v3.root) == whole
    assert len(world.json("undo")["actions"]) == 5
    assert not (v3.base / "personas").exists() and content(v3.config)


def test_what_has_no_undo_says_so_and_is_journalled(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    world.run("recover")
    write(world.home / ".claude.json", "{}")
    (lock := world.home / ".claude.json.lock").mkdir()
    os.utime(lock, (time.time() - 3600,) * 2)
    [offer] = [offer for one in world.json("diagnose")["findings"] for offer in one["remedies"]]
    assert offer["consent"] and "no undo" in offer["expected"]
    world.run("recover", "--yes")
    entry = world.repairs()[-1]
    assert (lock.exists(), entry["remedy"], entry["path"], entry["has_undo"]) == (
        False,
        "remove-lock",
        str(lock),
        False,
    )
    assert world.json("undo", entry["id"])["error"]["code"] == "not_undoable"
    assert [one["path"] for one in world.json("undo")["actions"]] == [str(v3.pm)]


@pytest.mark.parametrize("command", [["recover", "--yes"], ["fallback"]], ids=" ".join)
def test_a_mass_loss_stays_one_set_while_it_shrinks(world, v3, command):
    world.run("diagnose")
    lost = [v3.config, v3.task, v3.base / "templates/brief.md", *v3.pm.parent.iterdir()]
    for path in lost:
        path.unlink()
    assert len(world.json(*command)["actions"]) == len(world.json("undo")["actions"]) == len(lost)


def test_a_created_file_that_is_gone_again_does_not_keep_the_set(world):
    first, *rest = world.json("integrate", "claude")["actions"]
    os.unlink(first["path"])
    assert (len(world.json("undo")["actions"]), snapshot(world.home)) == (len(rest), {})
    assert world.json("undo")["error"]["code"] == "nothing_to_undo"
