import json

import pytest

from tests.support.terminal import on_a_terminal
from tests.support.world import content, snapshot, write


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["diagnose", "--nope"], "usage"),
        (["diagnose", "nowhere"], "no_such_folder"),
        (["undo"], "nothing_to_undo"),
        (["undo", "999"], "no_such_change"),
        (["undo", "9" * 30], "usage"),
        (["restore", "stranger.md"], "not_guarded"),
        (["recover", "--only", "no.such_code"], "not_guarded"),
        (["pause", "soon"], "usage"),
        (["resolve", "persona"], "usage"),
    ],
)
def test_a_command_that_cannot_run_exits_3_with_one_message(world, v3, arguments, code):
    as_json, plain = world.run(*arguments, "--json"), world.run(*arguments)
    assert (as_json.status, as_json.json["error"]["code"]) == (3, code)
    assert (plain.status, plain.out, plain.err.count("\n")) == (3, "", 1)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[[files]\n", "line 1"),
        ('[[files]]\npath = "a"\nrole = "chef"\n', "files.0.role"),
        ("[disc]\n", "disc: no such setting"),
        ("[checks.persona]\nenabled = false\n", "persona"),
        ('[remedies]\nrestore-wipes = "never"\n', "restore-wipes"),
    ],
)
def test_bad_settings_are_named(world, v3, text, named):
    write(v3.root / "healthd.toml", text)
    result = world.run("diagnose")
    assert (result.status, named in result.err) == (3, True)


def test_the_exit_status_follows_the_state(world, v3):
    statuses = [world.run("diagnose").status]
    for path in (v3.task, v3.pm):
        path.unlink()
        statuses.append(world.run("diagnose").status)
    assert [*statuses, world.run("recover").status] == [0, 1, 2, 0]


def test_a_dry_run_shows_a_diff_and_changes_nothing(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    before = snapshot(v3.root)
    [action] = world.json("recover", "--dry-run")["actions"]
    assert (action["outcome"], "+# Product Manager\n" in action["diff"]) == ("planned", True)
    assert (snapshot(v3.root), world.repairs()) == (before, [])


def test_only_takes_a_code_or_a_path(world, v3):
    world.run("diagnose")
    for path in (v3.pm, v3.po, v3.task):
        path.unlink()
    world.run("recover", "--only", "task.missing", "--only", "bmad-agent/personas/po.md")
    assert [path.exists() for path in (v3.pm, v3.po, v3.task)] == [False, True, True]


def test_all_takes_in_the_registered_workspaces(world, v3):
    world.run("init")
    v3.pm.unlink()
    result = world.run("-C", world.home, "diagnose", "--all", "--json")
    assert (result.status, [one["status"] for one in result.json["workspaces"]]) == (2, ["healthy", "critical"])


def test_a_files_name_cannot_drive_the_terminal(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "*.json"\n')
    path = write(world.project / "\x1b[2Jevil\nname\udcff.json", "")
    plain = world.spawn("diagnose")
    assert (plain.status, "\x1b" in plain.out, "evil\\nname" in plain.out) == (2, False, True)
    assert json.loads(world.spawn("diagnose", "--json").out)["findings"][0]["path"] == str(path)


def test_on_a_terminal_recover_asks_and_uses_colour_unless_told_not_to(world, v3):
    world.run("diagnose")
    whole = content(v3.pm)
    v3.pm.write_text("# Product Manager\n")
    assert "\x1b[" in on_a_terminal(world, ["n"], "recover")[1]
    assert content(v3.pm) == b"# Product Manager\n"
    assert "\x1b[" not in on_a_terminal(world, ["y"], "recover", NO_COLOR="1")[1]
    assert content(v3.pm) == whole


def test_broken_settings_are_no_good_copy_and_the_error_names_the_way_back(world, v3):
    whole = '[[files]]\npath = "notes/*.json"\n'
    settings = write(v3.root / "healthd.toml", whole)
    world.run("diagnose")
    settings.write_text(whole + "role = \n")
    world.run("accept", "bmad-agent")
    assert "healthd restore" in world.json("recover")["error"]["message"]
    assert world.run("restore", "healthd.toml").status == 0
    assert settings.read_text() == whole
