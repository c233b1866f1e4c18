"""Each kind of accepted fault stays listed, and can be made a finding again."""

import os
import shutil

import pytest

from healthd.app.reopen import accepted_faults, reopen
from healthd.app.session import Session
from healthd.errors import HealthdError
from tests.support.browser import claude_user, instructions
from tests.support.databases import ask, make
from tests.support.world import codes, snapshot, write


def listed(folder):
    return [(one["code"], one["path"]) for one in accepted_faults(Session(folder))]


def accept_and_reopen(world, folder, path, code):
    before = snapshot(folder)
    assert codes(world.json("diagnose", folder)) == [code]
    for _ in range(2):
        world.run("-C", folder, "accept", path)
    assert (codes(world.json("diagnose", folder)), listed(folder)) == ([], [(code, str(path))])
    reopen(Session(folder), str(path))
    assert (codes(world.json("diagnose", folder)), listed(folder), snapshot(folder)) == ([code], [], before)
    with pytest.raises(HealthdError, match="no accepted fault"):
        reopen(Session(folder), str(path))


def test_a_wipe_a_lost_folder_and_a_broken_edit(world):
    user = claude_user(world)
    whole = snapshot(user.shop)
    world.run("diagnose", user.shop)
    accept_and_reopen(world, user.shop, write(user.rules, instructions("Shop", 1)), "resource.wiped")
    world.run("recover", user.shop, "--yes")
    shutil.rmtree(user.deploy)
    accept_and_reopen(world, user.shop, user.deploy, "folder.lost")
    world.run("recover", user.shop, "--yes")
    assert snapshot(user.shop) == whole

    accept_and_reopen(world, user.shop, write(user.mcp, '{"mcpServers": = {}}\n'), "config.syntax")
    world.run("-C", user.shop, "accept", user.mcp)
    write(user.mcp, whole[".mcp.json"])
    assert listed(user.shop) == []


def test_a_missing_file(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    accept_and_reopen(world, v3.root, v3.pm, "persona.missing")


def test_a_database_that_was_cut_or_replaced(world):
    path = make(world.home / ".codex/state_5.sqlite")
    world.run("diagnose")
    os.truncate(path, 5000)
    accept_and_reopen(world, world.project, path, "database.corrupt")
    world.run("recover", "--yes")
    path.unlink()
    make(path, 0)
    accept_and_reopen(world, world.project, path, "database.emptied")
    world.run("recover", "--yes")
    assert ask(path) == 200


def test_a_repair_that_lost_data(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "state.json"\nrole = "state"\n')
    state = write(world.project / "state.json", '{"done": [1, 2], "next": "write the rep')
    world.run("recover", "--yes")
    accept_and_reopen(world, world.project, state, "state.data_lost")
