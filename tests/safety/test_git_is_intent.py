"""Rule 2, for what git does."""

import subprocess

import pytest

from healthd.system.linux import Linux
from healthd.system.platform import PLATFORM
from tests.support.driven import A_WHILE
from tests.support.world import codes, content, wait_for, write

PM = "bmad-agent/personas/pm.md"


def branch_without_the_persona(world):
    world.git("checkout", "-qb", "without")
    world.git("rm", "-q", PM)
    world.commit()
    world.git("checkout", "-q", "main")


@pytest.mark.parametrize(
    "command",
    [
        ["rm", PM],
        ["mv", PM, "lead.md"],
        ["checkout", "without"],
        ["reset", "--hard", "without"],
        ["merge", "without"],
        ["sparse-checkout", "set", "--no-cone", "/*", f"!/{PM}"],
    ],
    ids=lambda command: command[0],
)
def test_what_git_removes_stays_removed(world, v3, guarded, command):
    world.commit()
    branch_without_the_persona(world)
    guarded.start()
    world.git(*command)
    guarded.catch_up()
    world.run("recover", "--yes")
    assert (v3.pm.exists(), guarded.repairs()) == (False, [])


@pytest.mark.parametrize("way", ["restored from before the file", "only ever staged"])
def test_a_removal_by_git_that_leaves_no_trace_is_left_or_asked_about(world, v3, guarded, way):
    """Only the order of events tells it from `rm`, and the portable back end has none."""
    world.commit()
    branch_without_the_persona(world)
    gone, clock = v3.pm, guarded.start().clock
    with clock.stopped():
        if way == "only ever staged":
            gone = v3.pm.with_name("lead.md")
            world.git("mv", PM, gone)
            world.git("mv", gone, "bmad-agent/personas/chief.md")
        else:
            world.git("restore", "--source=without", PM)
        world.git("status")
        world.git("commit", "--allow-empty", "-m", "Later")
        v3.config.write_text(v3.config.read_text().replace("pm.md", gone.name))
    clock.let_pass(A_WHILE)
    # This takes away what the times of files still said.
    write(gone.with_name("notes.txt"), "")
    guarded.catch_up()
    if isinstance(PLATFORM, Linux):
        world.run("recover", "--yes")
    else:
        [action] = world.json("recover")["actions"]
        assert (action["outcome"], action["reason"]) == ("needs_consent", "git may have done this")
    assert (gone.exists(), guarded.repairs()) == (False, [])


def test_a_plain_rm_in_a_repository_is_repaired_with_the_uncommitted_edit(world, v3, guarded):
    world.commit()
    daemon = guarded.start()
    edited = content(v3.pm) + b"Not committed.\n"
    v3.pm.write_bytes(edited)
    daemon.wait_for_copy(v3.pm)
    v3.pm.unlink()
    wait_for(lambda: content(v3.pm) == edited)


def test_stashing_an_untracked_file_does_not_break_the_pop(world, v3, guarded):
    whole = content(v3.pm)
    v3.pm.unlink()
    world.commit()
    v3.pm.write_bytes(whole)
    guarded.start()
    world.git("stash", "-u")
    guarded.catch_up()
    assert not v3.pm.exists()
    world.git("stash", "pop")
    assert content(v3.pm) == whole


def test_a_file_added_and_removed_by_git_while_healthd_was_not_looking(world, v3):
    world.git("init", "-q")
    world.run("diagnose")
    world.commit()
    world.git("rm", "-q", PM)
    world.run("recover", "--yes")
    assert not v3.pm.exists()


def test_an_index_that_has_moved_on_beats_our_copy(world, v3):
    world.commit()
    world.run("diagnose")
    newer = content(v3.pm) + b"From a pull.\n"
    v3.pm.write_bytes(newer)
    world.commit()
    v3.pm.unlink()
    assert [action["remedy"] for action in world.json("recover")["actions"]] == ["restore-git"]
    assert content(v3.pm) == newer


def test_a_checkout_of_a_much_shorter_file_is_no_wipe(world, v3):
    whole = content(v3.pm)
    v3.pm.write_text("# Early days\n")
    world.commit()
    v3.pm.write_bytes(whole)
    world.commit()
    world.run("diagnose")
    world.git("checkout", "-q", "HEAD~")
    assert codes(world.json("diagnose")) == []


def test_a_branch_without_the_install_is_not_damage(world, v3, guarded):
    world.commit()
    world.git("checkout", "-qb", "bare")
    world.git("rm", "-qr", "bmad-agent")
    world.commit()
    world.git("checkout", "-q", "main")
    guarded.start()
    world.git("checkout", "-q", "bare")
    guarded.catch_up()
    assert (v3.base.exists(), codes(world.json("diagnose"))) == (False, [])
    wait_for(lambda: world.json("status")["workspaces"][0]["status"] == "healthy")


def test_without_git_a_deletion_in_a_repository_needs_consent(world, v3, monkeypatch):
    world.commit()
    world.run("diagnose")
    v3.pm.unlink()
    monkeypatch.setenv("PATH", str(world.home))
    assert [action["outcome"] for action in world.json("recover")["actions"]] == ["needs_consent"]


def test_a_repository_cannot_make_git_run_its_programs(world, v3):
    world.commit()
    script = write(v3.root / "monitor.sh", f"#!/bin/sh\ntouch '{world.base}/ran'\n")
    script.chmod(0o755)
    world.git("config", "core.fsmonitor", "./monitor.sh")
    v3.pm.unlink()
    assert world.run("recover").status == 0
    assert not (world.base / "ran").exists()


@pytest.fixture
def submodule(world, v3):
    """`bmad-agent/` is a submodule."""
    source = v3.base.rename(world.base / "source")
    world.commit(cwd=source)
    world.commit()
    world.git("-c", "protocol.file.allow=always", "submodule", "add", source, "bmad-agent")
    world.commit()


def test_a_submodule_answers_for_its_own_files(world, v3, submodule):
    whole = v3.pm.read_bytes()
    v3.pm.unlink()
    assert [one["remedy"] for one in world.json("recover")["actions"]] == ["restore-git"]
    assert v3.pm.read_bytes() == whole
    world.git("rm", v3.po, cwd=v3.base)
    world.run("recover", "--yes")
    assert not v3.po.exists()


def test_a_submodule_that_is_not_checked_out_stays_empty(world, v3, submodule):
    world.git("submodule", "deinit", "-f", "bmad-agent")
    assert world.json("recover")["actions"] == []
    assert list(v3.base.iterdir()) == []


def test_a_stand_in_stays_out_of_an_inner_repositorys_commits(world, v3):
    v3.pm.unlink()
    world.commit(cwd=v3.base)
    world.run("recover")
    assert v3.pm.exists()
    assert world.git("status", "--porcelain", cwd=v3.base) == ""


@pytest.mark.parametrize(
    ("file", "text"), [(".git/info/attributes", "*.md eol=crlf\n"), (".git/config", "[core]\nautocrlf = true\n")]
)
def test_line_ends_are_as_a_checkout_gives_them(world, v3, file, text):
    whole = v3.pm.read_bytes().replace(b"\n", b"\r\n")
    world.commit()
    v3.pm.write_text("# Short\n")
    world.commit()
    world.git("checkout", "HEAD~")
    with (v3.root / file).open("a") as settings:
        settings.write(text)
    v3.pm.unlink()
    world.run("recover")
    assert v3.pm.read_bytes() == whole
    world.git("checkout", "-f", "main")
    assert v3.pm.read_bytes() == b"# Short\r\n"
    assert world.json("diagnose")["status"] == "healthy"


def test_a_large_file_pointer_is_no_copy(world, v3):
    v3.pm.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n")
    world.commit()
    v3.pm.unlink()
    assert world.json("resolve", "persona", "pm")["source"] == "generic"


@pytest.mark.parametrize("command", [("stash", "-u"), ("clean", "-fd")])
def test_a_vanished_folder_costs_no_git_process_for_each_file(world, command, monkeypatch):
    write(world.project / "healthd.toml", '[[files]]\npath = "state/*.json"\n')
    world.commit()
    for number in range(60):
        write(world.project / f"state/{number}.json", "[1]")
    world.run("diagnose")
    world.git(*command)
    calls, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda line, **options: calls.append(line) or run(line, **options))
    assert codes(world.json("diagnose")) == ["folder.lost"] * (command[0] == "clean")
    assert 0 < len([line for line in calls if line[0] == "git"]) < 20


def test_a_file_that_git_ignores_is_repaired_whatever_git_does_next(world, guarded):
    write(world.project / ".gitignore", "app.json\n")
    world.commit()
    whole, clock = content(guarded.app), guarded.start().clock
    with clock.stopped():
        guarded.app.unlink()
        world.git("commit", "--allow-empty", "-m", "Later")
    wait_for(lambda: content(guarded.app) == whole)
