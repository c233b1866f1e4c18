import os

import pytest

from fallbacks.stand_ins import is_stand_in
from tests.support import driven
from tests.support.world import codes, content, wait_for, write

GOOD = b'{"model": "large", "tools": ["read", "write"]}\n'
EDIT = b'{"model": "small", "tools": ["read" "write"}}\n'


@pytest.fixture
def settings(world, v3):
    write(v3.root / "healthd.toml", '[[files]]\npath = "agent.json"\nrole = "config"\n')
    return write(v3.root / "agent.json", GOOD)


def test_a_broken_edit_is_set_aside_and_put_back(world, v3, settings):
    whole = content(v3.pm)
    world.run("diagnose")
    write(settings, EDIT)
    v3.pm.unlink()
    v3.unused.write_text("")
    result = world.run("fallback", "--json")
    assert (result.status, result.json["mode"]) == (1, "safe")
    assert (content(settings), content(v3.pm), content(v3.unused)) == (GOOD, whole, b"")
    assert world.json("fallback")["actions"] == []
    result = world.run("fallback", "--off", "--json")
    assert (result.status, result.json["mode"], content(settings), content(v3.pm)) == (2, "normal", EDIT, whole)
    assert world.json("fallback", "--off")["actions"] == []


def test_an_edit_made_since_wins_and_the_earlier_one_is_named(world, settings):
    world.run("diagnose")
    write(settings, EDIT)
    world.run("fallback")
    write(settings, newer := GOOD.replace(b"large", b"medium"))
    (action,) = world.json("fallback", "--off")["actions"]
    assert (content(settings), content(action["backup"]), "edited since" in action["reason"]) == (newer, EDIT, True)


def test_with_no_history_and_whole_folders_gone_it_starts_on_stand_ins(world, v3, settings, registry):
    write(v3.root / "healthd.toml", '[[files]]\npath = "agent.json"\ntemplate = "example.json"\n')
    write(v3.root / "example.json", GOOD)
    write(settings, EDIT)
    for path in [*(v3.base / "personas").iterdir(), v3.task]:
        path.unlink()
    (v3.base / "personas").rmdir()
    report = world.json("fallback")
    assert report["status"] == "degraded" and registry.requests == []
    assert all(is_stand_in(content(path)) for path in (settings, v3.pm, v3.po, v3.task))
    world.run("fallback", "--off")
    assert content(settings) == EDIT and is_stand_in(content(v3.pm))


def test_conflict_markers_come_back_unresolved(world, v3):
    whole = content(v3.pm)
    world.run("diagnose")
    write(v3.pm, conflict := b"<<<<<<< ours\nA\n=======\nB\n>>>>>>> theirs\n")
    world.run("fallback")
    assert content(v3.pm) == whole
    assert (codes(world.json("fallback", "--off")), content(v3.pm)) == (["persona.conflict"], conflict)


def test_it_survives_a_restart_and_other_repairs_wait_until_it_ends(world, v3):
    whole, persona = content(v3.unused), content(v3.pm)
    world.run("fallback")
    write(v3.unused, b"\0" * len(whole))
    os.unlink(v3.pm)
    driven.start(world)
    wait_for(lambda: content(v3.pm) == persona, "the required file")
    assert (world.json("status")["workspaces"][0]["mode"], content(v3.unused).strip(b"\0")) == ("safe", b"")
    world.run("fallback", "--off")
    wait_for(lambda: content(v3.unused) == whole, "the repair that was paused")


@pytest.mark.parametrize("kind", ["checklist", "template"])
@pytest.mark.parametrize("damage", [b"", bytes(300), bytes(range(1, 8)) * 40, b"<<<<<<< a\nA\n=======\nB\n>>>>>>> b\n"])
def test_a_corrupt_checklist_or_template_that_nothing_names_gets_its_generic_one(world, v3, kind, damage):
    path = write(v3.base / f"{kind}s" / "release.md", damage)
    world.run("fallback")
    assert is_stand_in(stand_in := content(path)) and b"release" in stand_in
    assert world.json("recover", "--yes")["actions"] == [] and content(path) == stand_in
    world.run("fallback", "--off")
    assert content(path) == damage


def test_in_safe_mode_the_daemon_stands_in_for_a_checklist_too(world, v3):
    world.run("fallback")
    clock = driven.start(world, world.project).clock
    path = write(v3.base / "checklists/release.md", bytes(300))
    clock.let_pass(driven.A_WHILE)
    assert is_stand_in(content(path))


def test_an_agent_that_starts_with_no_settings_gets_none_in_place_of_broken_ones(world):
    path = write(world.project / ".gemini/settings.json", "]] not settings")
    world.run("fallback")
    assert is_stand_in(content(path))
