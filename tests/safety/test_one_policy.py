"""Settings, pause and other programs hold for every writer, and for every source of a chain."""

import json
import os
import shutil
import subprocess

import pytest

from fallbacks.stand_ins import is_stand_in
from tests.support import bmad
from tests.support.world import codes, content, snapshot, wait_for, write

ERROR = "ModuleNotFoundError: No module named 'yamlx'"
SERVERS = (
    json.dumps({"mcpServers": {name: {"url": "http://127.0.0.1:1"} for name in ("docs", "shop")}}, indent=2) + "\n"
)


def outcomes(report):
    return [(one["remedy"], one["outcome"]) for one in report["actions"]]


@pytest.fixture
def eight_missing(v3):
    names = [f"extra{number}.md" for number in range(8)]
    write(v3.config, v3.config.read_text() + "".join(f'\n## Title: {one}\n\n- Persona: "{one}"\n' for one in names))
    return [v3.base / "personas" / name for name in names]


@pytest.mark.parametrize("settings", ['generic-stand-in = "ask"\nrestore-many = "auto"', 'generic-stand-in = "auto"'])
def test_auto_for_one_name_does_not_answer_for_another(world, eight_missing, settings):
    world.settings(f"[remedies]\n{settings}\n")
    assert outcomes(world.json("recover")) == [("restore-many", "needs_consent")] * 8
    assert not any(path.exists() for path in eight_missing)
    world.run("recover", "--yes")
    assert all(is_stand_in(content(path)) for path in eight_missing)


def test_auto_for_a_mass_loss_still_restores_it(world, eight_missing):
    world.settings('[remedies]\nrestore-many = "auto"\n')
    assert outcomes(world.json("recover")) == [("restore-many", "applied")] * 8


@pytest.mark.parametrize("damage", [os.unlink, lambda path: write(path, "")], ids=["deleted", "emptied"])
@pytest.mark.parametrize("is_by_setting", [True, False], ids=["never", "--remedy"])
def test_forbidding_one_source_leaves_the_next(world, v3, damage, is_by_setting):
    world.commit()
    whole = content(v3.pm)
    world.run("diagnose")
    damage(v3.pm)
    world.settings('[remedies]\nrestore-last-good = "never"\n' * is_by_setting)
    report = world.json("recover", *([] if is_by_setting else ["--remedy", "restore-git"]))
    assert (outcomes(report), content(v3.pm), report["status"]) == ([("restore-git", "applied")], whole, "healthy")


def test_the_next_source_says_what_it_passes_over(world, v3):
    world.commit()
    write(v3.pm, content(v3.pm) + b"\nNot committed yet.\n")
    world.run("diagnose")
    v3.pm.unlink()
    report = world.json("recover", "--remedy", "restore-git")
    assert "the version from" in " ".join(report["actions"][0]["lost"]) and codes(report) == ["persona.data_lost"]


def test_a_source_that_asks_is_not_passed_over(world, v3):
    world.commit()
    world.run("diagnose")
    v3.pm.unlink()
    world.settings('[remedies]\nrestore-last-good = "ask"\n')
    assert (outcomes(world.json("recover")), content(v3.pm)) == ([("restore-last-good", "needs_consent")], None)


def test_what_is_forbidden_is_said(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    world.settings('[remedies]\nrestore-last-good = "never"\ngeneric-stand-in = "never"\ndownload = "never"\n')
    [finding] = [one for one in world.json("diagnose")["findings"] if one["path"] == str(v3.pm)]
    assert finding["remedies"] == [] and 'remedies.restore-last-good = "never"' in finding["advice"]
    for command in (["recover", "--remedy", "restore-last-good"], ["fallback"]):
        [action] = world.json(*command)["actions"]
        assert (action["outcome"], '"never"' in action["reason"], content(v3.pm)) == ("failed", True, None)
    assert "restore-git has nothing to offer" in world.run("recover", "--remedy", "restore-git").out


def test_a_sources_name_does_not_bring_back_what_was_meant_to_go(world, v3):
    world.commit()
    world.run("diagnose")
    v3.unused.unlink()
    world.git("rm", "-q", v3.pm)
    world.run("recover", "--yes", "--remedy", "restore-last-good")
    assert (content(v3.pm), content(v3.unused)) == (None, None)
    world.run("recover", "--yes", "--remedy", "restore-optional")
    world.run("recover", "--yes", "--only", v3.pm)
    assert v3.pm.exists() and v3.unused.exists()


def test_safe_mode_only_borrows_what_git_removed(world, v3):
    world.commit()
    world.run("diagnose")
    world.git("rm", "-q", v3.pm)
    world.run("fallback")
    assert v3.pm.exists()
    world.run("fallback", "--off")
    assert not v3.pm.exists()


@pytest.mark.parametrize("command", [["recover"], ["recover", "--yes"], ["fallback"]], ids=" ".join)
def test_commands_wait_for_git_as_the_daemon_does(world, v3, command):
    world.commit()
    world.run("diagnose")
    v3.pm.unlink()
    editor = 'core.editor=cat >"$1"; :'
    git = world.start(["git", "-c", editor, "commit", "-qa"], stdin=subprocess.PIPE)
    wait_for((v3.root / ".git/index.lock").exists)
    [action] = world.json(*command)["actions"]
    assert (content(v3.pm), action["id"], "git" in action["reason"]) == (None, None, True)
    git.communicate(b"Drop a persona")
    world.run("recover", "--yes")
    assert (git.returncode, content(v3.pm), world.json("insights")["remedies"]) == (0, None, [])


@pytest.mark.parametrize("hold", ["pause", "never", "ask"])
def test_triage_writes_no_project_file_against_the_policy(world, hold):
    failures = write(world.project / ".goodvibes/memory/failures.json", "[]")
    (world.project / ".goodvibes/logs").mkdir()
    before = snapshot(world.project)
    if hold == "pause":
        world.run("pause")
    else:
        world.settings(f'[remedies]\ntriage-record = "{hold}"\n')
    answer = world.json("attempt", "record", "--error", ERROR, "--strategy", "install it", "--outcome", "passed")
    assert snapshot(world.project) == before and "error" not in answer
    assert ("was not updated" in " ".join(answer["notes"])) == (hold != "never")
    world.run("resume")
    world.settings("")
    world.run("triage", input="error: another")
    assert (ERROR in failures.read_text()) == (hold != "never")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("keeps_line_end", [True, False])
@pytest.mark.parametrize("lines_gone", [1, 3])
def test_a_prefix_that_ends_with_a_line_is_a_broken_edit(world, end, keeps_line_end, lines_gone):
    whole = SERVERS.replace("\n", end)
    path = write(world.project / ".mcp.json", whole)
    world.run("diagnose")
    saved = write(path, end.join(whole.splitlines()[:-lines_gone]) + end * keeps_line_end).read_bytes()
    report = world.json("recover")
    assert (codes(report), outcomes(report), content(path)) == (
        ["config.syntax"],
        [("roll-back", "needs_consent")],
        saved,
    )
    world.run("recover", "--yes")
    assert content(path) == whole.encode()


def test_the_daemon_leaves_an_autosave_but_restores_a_cut(world, guarded):
    path = write(world.project / ".mcp.json", SERVERS)
    guarded.start()
    saved = write(path, "".join(SERVERS.splitlines(keepends=True)[:-2])).read_bytes()
    guarded.catch_up()
    assert (content(path), guarded.repairs()) == (saved, [])
    write(path, saved[:-12])
    wait_for(lambda: content(path) == SERVERS.encode(), "the repair")


def test_a_programs_file_that_is_cut_at_a_line_end_is_restored(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "state.json"\nrole = "state"\n')
    path = write(world.project / "state.json", SERVERS)
    world.run("diagnose")
    write(path, "".join(SERVERS.splitlines(keepends=True)[:-2]))
    assert (outcomes(world.json("recover")), content(path)) == ([("restore-last-good", "applied")], SERVERS.encode())


def test_two_state_directories_never_share_a_temporary_file(world, v3, monkeypatch):
    """The first is stopped in the middle of its swap, as the second begins its own."""
    from healthd.recovery import swap

    other, whole, write_new = world.base / "other", (content(v3.pm), content(v3.po)), swap.write_new
    world.run("diagnose")
    shutil.copytree(world.state, other)
    v3.pm.unlink()
    v3.po.unlink()

    def and_the_other(*arguments, **options):
        write_new(*arguments, **options)
        second = world.spawn("recover", "--only", v3.po, "--json", env={**os.environ, "HEALTHD_HOME": str(other)})
        assert outcomes(second.json) == [("restore-last-good", "applied")]

    monkeypatch.setattr(swap, "write_new", and_the_other)
    assert outcomes(world.json("recover", "--only", v3.pm)) == [("restore-last-good", "applied")]
    assert (content(v3.pm), content(v3.po)) == whole


def test_forget_takes_out_a_link_to_a_parent_that_was_made_in_a_mass_loss(world, v3, eight_missing):
    shutil.copyfile(v3.config, bmad.small_v3(v3.root.parent).config)
    world.run("diagnose")
    v3.config.unlink()
    report = world.json("recover", "--yes", "--only", v3.config, "--remedy", "link-parent")
    assert outcomes(report) == [("restore-many", "applied")] and v3.config.is_symlink()
    world.run("forget")
    assert not v3.config.is_symlink()


def test_naming_a_last_resort_does_not_pass_over_a_good_copy_unasked(world, v3):
    world.run("diagnose")
    write(v3.state, "")
    assert outcomes(world.json("recover", "--remedy", "fresh-state")) == [("fresh-state", "needs_consent")]


def test_a_sources_name_does_not_ask_for_a_roll_back(world):
    path = write(world.project / ".gemini/agents/a.md", "---\nname: a\ndescription: Helps.\n---\nOld.\n")
    world.run("diagnose")
    edit = write(path, "---\nname: a\n---\nNew.\n").read_bytes()
    assert (world.json("recover", "--yes", "--remedy", "restore-last-good")["actions"], content(path)) == ([], edit)
    assert outcomes(world.json("recover", "--yes", "--remedy", "roll-back")) == [("roll-back", "applied")]


def test_undo_waits_for_git(world, v3):
    world.commit()
    write(v3.pm, "")
    world.run("recover")
    write(v3.po, "An edit.\n")
    world.start(["git", "-c", "core.editor=cat >/dev/null; :", "commit", "-qa"], stdin=subprocess.PIPE)
    wait_for((v3.root / ".git/index.lock").exists)
    assert world.json("undo")["error"]["code"] == "in_use" and content(v3.pm)


@pytest.mark.parametrize("name", ["roll-back", "restore-many"])
def test_never_holds_in_safe_mode(world, v3, name):
    world.run("diagnose")
    if name == "roll-back":
        write(v3.pm, "<<<<<<< ours\nA\n=======\nB\n>>>>>>> theirs\n")
    else:
        shutil.rmtree(v3.pm.parent)
    world.settings(f'[remedies]\n{name} = "never"\n')
    before = snapshot(v3.root)
    assert {one["outcome"] for one in world.json("fallback")["actions"]} == {"failed"} and snapshot(v3.root) == before


def test_purge_keeps_an_edit_that_could_not_be_put_back(world, v3):
    world.run("diagnose")
    edit = write(v3.pm, "<<<<<<< ours\nA\n=======\nB\n>>>>>>> theirs\n").read_bytes()
    world.run("fallback")
    with v3.pm.open("a"):
        assert world.json("forget", "--purge")["error"]["code"] == "in_use"
    assert (world.run("forget", "--purge").status, content(v3.pm)) == (0, edit)


def test_an_undone_change_of_mode_is_not_made_again(world):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/stop.sh'}]}]}
    write(world.project / ".claude/settings.json", json.dumps({"hooks": hooks}))
    script = write(world.project / "stop.sh", "#!/bin/sh\n")
    world.settings('[remedies]\nmake-executable = "auto"\n')
    assert outcomes(world.json("recover")) == [("make-executable", "applied")]
    world.run("undo")
    assert (world.json("recover", "--yes")["actions"], script.stat().st_mode & 0o100) == ([], 0)
    assert outcomes(world.json("recover", "--yes", "--only", script)) == [("make-executable", "applied")]


def test_an_undone_folder_link_is_not_made_again(world, v3):
    personas = v3.pm.parent
    personas.rename(v3.root / "shared")
    personas.symlink_to("../shared")
    world.run("diagnose")
    personas.unlink()
    world.settings('[remedies]\nrestore-many = "auto"\n')
    world.run("recover", "--yes")
    assert personas.is_symlink()
    world.run("undo")
    world.run("recover", "--yes")
    assert not os.path.lexists(personas)


def test_never_keeps_a_file_in_gits_excludes(world, v3):
    v3.pm.unlink()
    world.commit()
    world.run("recover")
    write(v3.pm, bmad.prose("Real"))
    world.settings('[remedies]\nunhide-from-git = "never"\n')
    assert codes(world.json("recover")) == ["git.file_hidden"] and world.git("status", "--porcelain") == ""


def test_deleting_the_last_lines_and_a_closing_quote_is_no_cut(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "app.yaml"\n')
    path = write(world.project / "app.yaml", "files:\n  - 'notes'\nport: 1\n")
    world.run("diagnose")
    edit = write(path, "files:\n  - 'notes").read_bytes()
    assert (outcomes(world.json("recover")), content(path)) == ([("roll-back", "needs_consent")], edit)


def test_yes_puts_no_stand_in_over_a_config_with_a_slip(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "app.json"\n')
    path = write(world.project / "app.json", edit := b'{ "mcpServers": ["] }\n')
    assert (world.json("recover", "--yes")["actions"], content(path)) == ([], edit)
