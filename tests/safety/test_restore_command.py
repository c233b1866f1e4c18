"""`healthd restore` passes over no newer work in silence."""

import json

import pytest

from tests.support.world import codes, content, write

SERVERS = {name: {"command": "true"} for name in ("notes", "tickets")}


@pytest.fixture
def wiped(world):
    path = write(world.home / ".claude.json", json.dumps({"mcpServers": SERVERS, "projects": {}}))
    world.run("diagnose")
    write(path, json.dumps({"mcpServers": {}, "projects": {"/work/new": {"allowedTools": ["Read"]}}}))
    world.run("diagnose")
    return path


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("")], ids=["rm", "empty"])
def test_damage_during_a_wipe_gets_the_newest_version_and_the_wipe_stays_open(world, wiped, damage):
    newest = content(wiped)
    damage(wiped)
    world.run("restore", wiped)
    assert (content(wiped), codes(world.json("diagnose"))) == (newest, ["config.wiped"])


def test_the_wipe_itself_goes_back_to_the_last_good_copy(world, wiped):
    [action] = world.json("restore", wiped)["actions"]
    assert json.loads(content(wiped))["mcpServers"] == SERVERS and b"/work/new" in content(action["backup"])


def test_a_broken_edit_that_is_passed_over_is_named(world):
    path = write(world.project / ".mcp.json", json.dumps({"mcpServers": SERVERS}, indent=2))
    world.run("diagnose")
    write(path, content(path).replace(b'"notes"', b'"new": {"command": },\n    "notes"'))
    world.run("diagnose")
    path.unlink()
    [action] = world.json("restore", path)["actions"]
    assert "broken edit" in " ".join(action["lost"])
