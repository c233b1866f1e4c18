"""A path that git touched is git's doing, whichever way the index ends."""

import os
import time

import pytest

from tests.support.bmad import prose
from tests.support.everyday.person import editor_open
from tests.support.needs import need_root
from tests.support.world import codes, content, wait_for, write

PM = "bmad-agent/personas/pm.md"
REMOVALS = {
    "stash": f"rm {PM}; stash; stash pop",
    "autostash": f"mv {PM} lead.md; rebase --autostash --force-rebase HEAD~",
    "reset": f"rm {PM}; commit -m Drop; reset HEAD~",
    "unstage": f"rm {PM}; restore --staged {PM}",
    "restore": f"restore --source=early {PM}",
    "restore all": "restore --source=early .",
}


def git(world, commands):
    for command in commands.split("; "):
        world.git(*command.split())


def _as_if_not_preempted(root):
    """The only trace of that command is that git ended right after its last write, and a busy machine may pause it."""
    written = max(path.lstat().st_mtime_ns for path in (root, *root.rglob("*")) if ".git" not in path.parts)
    if (root / ".git").stat().st_mtime_ns > written:
        os.utime(root / ".git", ns=(written, written))


@pytest.fixture
def history(world, v3):
    """The tag `early` is from before the persona."""
    aside = v3.pm.rename(world.base / "pm.md")
    world.commit()
    world.git("tag", "early")
    aside.rename(v3.pm)
    world.commit()
    write(v3.root / "README.md", "A shop.\n")
    world.commit()


@pytest.mark.parametrize("commands", REMOVALS.values(), ids=REMOVALS)
def test_a_removal_that_ends_with_the_file_in_the_index(world, v3, history, commands):
    world.run("diagnose")
    git(world, commands)
    if commands.startswith("restore --source"):
        _as_if_not_preempted(world.project)
    assert PM in world.git("ls-files")
    world.run("recover", "--yes")
    # Later work wipes out the traces, but not the verdict.
    write(v3.pm.with_name("notes.txt"), "")
    git(world, "commit --allow-empty -m Later")
    world.run("recover", "--yes")
    assert (v3.pm.exists(), world.repairs()) == (False, [])
    world.git("restore", PM)
    v3.pm.unlink()
    world.run("recover")
    assert v3.pm.exists()


@pytest.mark.parametrize("healthd", [True], indirect=True)
def test_the_daemon_needs_no_traces(world, v3, history, healthd):
    healthd.start()
    for commands in REMOVALS.values():
        git(world, f"{commands}; status; commit --allow-empty -m Later")
        assert healthd.leaves_all_alone(), commands
        git(world, "reset --hard")
        healthd.look()
    git(world, "status")
    v3.pm.unlink()
    git(world, "status")
    wait_for(v3.pm.exists)


@pytest.mark.parametrize("healthd", [True], indirect=True)
def test_a_file_that_was_only_ever_staged(world, v3, history, healthd):
    healthd.start()
    first, second = (v3.pm.with_name(name) for name in ("lead.md", "chief.md"))
    world.git("mv", PM, first)
    world.git("mv", first, second)
    v3.config.write_text(v3.config.read_text().replace("pm.md", "lead.md"))
    assert healthd.leaves_all_alone()


@pytest.mark.parametrize("commands", ["commit -am Edit; reset HEAD~", "stash; stash pop", "read-tree HEAD", "add ."])
def test_a_plain_rm_after_git_work_on_the_file_brings_back_the_edit(world, v3, history, commands):
    edited = content(v3.pm) + b"Not committed.\n"
    v3.pm.write_bytes(edited)
    git(world, commands)
    world.run("diagnose")
    v3.pm.unlink()
    assert (world.json("recover")["status"], content(v3.pm)) == ("healthy", edited)


@pytest.mark.parametrize("commands", ["commit --allow-empty -m Other", "switch -c topic", "rm README.md; stash"])
def test_a_plain_rm_among_unrelated_git_work_is_repaired(world, v3, history, commands):
    world.run("diagnose")
    git(world, commands)
    v3.pm.unlink()
    git(world, "commit --allow-empty -m Later")
    world.run("recover")
    assert v3.pm.exists()


@pytest.mark.parametrize(("ignored", "outcome"), [("", "needs_consent"), (PM, "applied")])
def test_a_commit_deletes_a_file_that_was_last_seen_untracked(world, v3, monkeypatch, ignored, outcome):
    write(v3.root / ".gitignore", ignored)
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        git(world, f"init; add -f {PM}; commit -m First; rm --cached {PM}")
    world.run("diagnose")
    git(world, "commit -m Untrack")
    v3.pm.unlink()
    assert [action["outcome"] for action in world.json("recover")["actions"]] == [outcome]


def test_a_file_that_is_emptied_as_git_ends_is_repaired(world, v3):
    write(v3.root / ".gitkeep", "")
    world.commit()
    world.run("diagnose")
    v3.pm.write_text("")
    os.utime(v3.root / ".git", ns=(v3.pm.stat().st_mtime_ns,) * 2)
    world.run("recover")
    assert content(v3.pm)


def test_where_it_cannot_be_told_healthd_asks(world, v3, history):
    world.run("diagnose")
    git(world, REMOVALS["stash"])
    os.utime(v3.pm.parent, (time.time() + 1,) * 2)
    [action] = world.json("recover")["actions"]
    assert (action["outcome"], action["reason"]) == ("needs_consent", "git may have done this")


def test_nothing_is_restored_while_the_commits_editor_is_open(world, v3, history):
    world.run("diagnose")
    v3.pm.unlink()
    with editor_open(v3.root, world.base / "gate", "commit", "-a"):
        assert "git is at work" in world.run("recover", "--yes").out
        assert not v3.pm.exists()
    world.run("recover", "--yes")
    assert (v3.pm.exists(), world.git("status", "--porcelain")) == (False, "")


def test_a_rebase_holds_back_repairs_in_its_own_worktree_and_submodules_alone(world, v3):
    source = v3.base.rename(world.base / "source")
    world.commit(cwd=source)
    world.commit()
    git(world, f"-c protocol.file.allow=always submodule add {source} bmad-agent; commit -m Add; worktree add inner")
    world.run("diagnose")
    v3.pm.unlink()
    with editor_open(v3.root, world.base / "gate", "rebase", "-i", "HEAD~"):
        world.run("recover")
        assert not v3.pm.exists()
    with editor_open(v3.root / "inner", world.base / "gate", "rebase", "-i", "HEAD~"):
        world.run("recover")
        assert v3.pm.exists()


@pytest.mark.parametrize("commands", ["restore CLAUDE.md", "stash", "reset --hard", "restore --source=HEAD~ CLAUDE.md"])
def test_discarding_a_long_draft_is_an_edit(world, commands):
    rules = write(world.project / "CLAUDE.md", prose("Rules", 11))
    world.commit()
    rules.write_text(prose("Rules"))
    world.commit()
    draft = write(rules, prose("Rules", 40)).read_bytes()
    world.run("diagnose")
    git(world, f"{commands}; commit --allow-empty -m Later")
    report = world.json("recover", "--yes")
    assert (codes(report), report["actions"]) == ([], [])
    versions = world.store().versions
    assert draft in [versions.read(version.sha) for version in versions.of(rules)]


def test_git_status_does_not_settle_a_wipe_to_the_committed_text(world):
    rules = write(world.project / "CLAUDE.md", prose("Rules"))
    world.commit()
    rules.write_text(prose("Rules", 40))
    world.run("diagnose")
    rules.write_text(prose("Rules"))
    assert codes(world.json("diagnose")) == ["resource.wiped"]
    git(world, "status")
    assert codes(world.json("diagnose")) == ["resource.wiped"]


@pytest.mark.parametrize(
    ("attribute", "healthd"),
    [("filter=rot", True), ("filter=rot", False), ("working-tree-encoding=ISO-8859-1", False), ("ident", False)],
    indirect=["healthd"],
)
def test_a_blob_that_git_would_convert_is_no_copy(world, healthd, attribute):
    config = write(world.project / "app.json", '{"name": "shop $Id: 1 $"}\n')
    write(world.project / "healthd.toml", '[[files]]\npath = "app.json"\n')
    write(world.project / ".gitattributes", f"app.json {attribute}\n")
    git(world, "init")
    world.git("config", "filter.rot.clean", "tr a-z n-za-m")
    world.commit()
    config.write_bytes(bytes(26))
    healthd.start()
    healthd.act()
    assert (world.repairs(), config.read_bytes()) == ([], bytes(26))
    assert f"`{attribute.partition('=')[0]}` attribute" in " ".join(world.run("recover").out.split())


def test_a_repository_that_git_refuses_is_reported(world, v3):
    need_root()
    world.commit()
    os.chown(v3.root, 65534, 65534)
    [finding] = [one for one in world.json("diagnose")["findings"] if one["code"] == "git.refused"]
    assert (finding["severity"], f"safe.directory '{v3.root}'" in finding["advice"]) == ("unknown", True)
    world.git("config", "--global", "safe.directory", v3.root, cwd=world.home)
    assert codes(world.json("diagnose"), "unknown") == []


def test_a_real_file_over_a_stand_in_is_reported_until_git_can_see_it(world, v3):
    v3.pm.unlink()
    world.commit()
    world.run("recover")
    v3.pm.write_text(prose("Our own"))
    assert (codes(world.json("diagnose")), world.git("status", "--porcelain")) == (["git.file_hidden"], "")
    assert world.json("recover")["status"] == "healthy"
    assert world.git("status", "--porcelain") == f"?? {PM}\n"
