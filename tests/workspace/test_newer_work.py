"""A restore starts from the newest version that its owner accepts, and tells of any newer work that it passes over."""

import json
import os
import time

import pytest

from tests.support.world import codes, content, write


@pytest.fixture
def app(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "app.json"\n')
    return write(world.project / "app.json", '{\n  "name": "shop"\n}\n')


def lost(world):
    """What the only repair says that it lost. That must be a warning too."""
    [repair] = world.repairs()
    assert codes(world.json("diagnose")) == ["config.data_lost"] * bool(repair["lost"])
    return " ".join(repair["lost"])


def test_a_file_that_is_emptied_during_a_wipe_gets_its_newest_version(world, healthd):
    servers = {name: {"command": "true"} for name in ("notes", "tickets")}
    config = write(world.home / ".claude.json", json.dumps({"mcpServers": servers, "projects": {}}))
    healthd.start()
    for projects in ({}, {f"/work/{name}": {"allowedTools": ["Read"]} for name in "abc"}):
        newest = write(config, json.dumps({"mcpServers": {}, "projects": projects})).read_bytes()
        healthd.look()
    config.write_text("")
    healthd.act()
    assert (content(config), codes(world.json("diagnose"))) == (newest, ["config.wiped"])
    world.run("recover", "--yes")
    assert json.loads(content(config)) == {"mcpServers": servers, "projects": projects}


def test_a_broken_edit_that_is_passed_over_is_named_and_kept(world, app, healthd):
    healthd.start()
    whole = content(app)
    broken = write(app, '{\n  "name": "shop",\n  "port": ,\n  "host": "here"\n}\n').read_bytes()
    healthd.look()
    app.unlink()
    healthd.act()
    assert (content(app), "broken edit" in lost(world)) == (whole, True)
    versions = world.store().versions
    assert broken in [versions.read(version.sha) for version in versions.of(app)]


def test_a_broken_edit_that_was_taken_back_is_no_loss_and_opens_no_wipe(world, app):
    for text in (content(app), '{\n  "port": ,\n}\n', '{\n  "title": "a shop"\n}\n', ""):
        write(app, text)
        assert "config.wiped" not in codes(world.json("diagnose"))
    world.run("recover")
    assert lost(world) == ""


def test_gits_copy_over_an_uncommitted_one(world, app):
    world.commit()
    app.write_text('{\n  "name": "shop",\n  "port": 1\n}\n')
    world.run("diagnose")
    app.write_text('{\n  "name": "store"\n}\n')
    world.commit()
    app.unlink()
    world.run("recover")
    assert (b"store" in content(app), "healthd history" in lost(world)) == (True, True)


def test_an_older_commit_over_a_broken_newer_one(world, app):
    world.commit()
    app.write_text('{\n  "name": "shop",\n  "port": ,\n}\n')
    world.commit()
    app.unlink()
    world.run("recover")
    assert "git's index" in lost(world)


@pytest.mark.parametrize(("age", "is_told"), [(-60, True), (3600, False)])
def test_the_last_good_copy_over_a_backup(world, app, age, is_told):
    world.run("diagnose")
    backup = write(app.with_name("app.json.bak"), '{\n  "name": "shop",\n  "port": 1\n}\n')
    os.utime(backup, (time.time() - age,) * 2)
    app.write_text("")
    world.run("recover")
    assert ("app.json.bak" in lost(world)) == is_told


def test_an_older_backup_over_a_broken_newer_one(world, app):
    os.utime(app.rename(app.with_name("app.json.bak")), (time.time() - 3600,) * 2)
    write(app.with_name("app.json~"), '{\n  "name": "shop",\n  "port": ,\n}\n')
    world.run("recover")
    assert "app.json~" in lost(world)
