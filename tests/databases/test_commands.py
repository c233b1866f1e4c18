"""`restore`, `undo` and `accept` on databases."""

import os
import shutil
import time

import pytest

from tests.support.databases import adding, ask, bytes_of, crash, files_of, make, owner, run
from tests.support.world import codes, content, write

pytestmark = pytest.mark.usefixtures("looks")


def test_a_restore_to_a_time_and_its_undo_never_mix_a_file_with_another_ones_log(world, state):
    notes, rules = write(state.with_name("AGENTS.md"), "old\n"), write(state.parent / "prompts/a.md", "old\n")
    world.run("diagnose")
    then = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(now := time.time())) + f"{now % 1:.6f}"[1:]
    write(notes, "new\n"), write(rules, "new\n")
    process = owner(world, state, adding(30))
    world.run("diagnose")
    assert world.json("restore", state, "--at", then)["error"]["code"] == "in_use"
    crash(process)
    before = bytes_of(state)
    assert world.run("restore", state.parent, "--at", then).status == 0
    assert (ask(state), content(notes), codes(world.json("diagnose"))) == (200, b"old\n", [])
    assert world.json("restore", state.parent, "--at", then)["actions"] == []
    process = owner(world, state, adding(1))
    assert world.json("undo", "--force")["error"]["code"] == "in_use"
    crash(process)
    assert world.json("undo")["error"]["code"] == "edited_since"
    assert (world.run("undo", "--force").status, bytes_of(state), content(rules)) == (0, before, b"new\n")
    assert (codes(world.json("diagnose")), world.json("undo")["error"]["code"]) == ([], "nothing_to_undo")


def test_a_log_is_not_undone_without_its_database(world, state):
    world.run("diagnose")
    crash(owner(world, state, adding(30)))
    before = bytes_of(state)
    actions = world.json("restore", state)["actions"]
    [of_log] = (one for one in actions if one["path"].endswith("-wal"))
    undone = world.json("undo", of_log["id"])["actions"]
    assert bytes_of(state) == before
    world.run("undo", undone[0]["id"])
    assert (ask(state), list(files_of(state))) == (200, [state.name])


@pytest.mark.parametrize("command", [("recover", "--yes"), ("restore", "~/.codex")])
def test_an_agents_folder_comes_back_with_its_databases_in_one_change_set(world, state, command):
    notes = write(state.with_name("AGENTS.md"), "Be brief.\n")
    for name in "abcd":
        write(state.parent / f"prompts/{name}.md", "Review.\n")
    world.run("diagnose")
    shutil.rmtree(state.parent)
    world.run(*command)
    assert (ask(state), content(notes), codes(world.json("diagnose"))) == (200, b"Be brief.\n", [])
    world.run("undo")
    assert not state.parent.exists()


def test_a_folders_restore_leaves_a_sound_database(world, state):
    notes = write(state.with_name("AGENTS.md"), "Be brief.\n")
    world.run("diagnose")
    run(state, adding(5))
    notes.unlink()
    world.run("restore", state.parent)
    assert (notes.exists(), ask(state)) == (True, 205)


def test_accept_ends_the_warning_of_one_that_has_no_snapshot(world):
    path = make(world.home / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    world.run("diagnose")
    os.truncate(path, 0)
    assert codes(world.json("diagnose")) == ["database.corrupt"]
    assert world.run("accept", path).status == 0
    assert codes(world.json("diagnose")) == []
    make(path, 0)
    assert codes(world.json("diagnose")) == []


def test_a_database_follows_the_history_to_another_home(world, state, monkeypatch):
    world.run("diagnose")
    world.run("backup", "export", archive := world.base / "history")
    (home := world.base / "other home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("HEALTHD_HOME", str(world.base / "other state"))
    world.run("backup", "import", archive)
    assert codes(world.json("diagnose")) == []
    world.run("restore", "~")
    assert (ask(home / ".codex" / state.name), codes(world.json("diagnose"))) == (200, [])
