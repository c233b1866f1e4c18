"""The store knows when a file was gone, and when a folder was a link."""

import shutil
import time

import pytest

from tests.support import driven
from tests.support.world import wait_for, write


@pytest.mark.parametrize("by_git", [False, True])
def test_a_deletion_lasts_until_the_file_is_back(world, v3, monkeypatch, by_git):
    world.commit()
    world.run("diagnose")
    deletions = world.store().deletions

    def spans():
        return world.store().db.rows("SELECT at, until FROM deletions WHERE path = ?", v3.unused)

    world.git("rm", "-q", v3.unused) if by_git else v3.unused.unlink()
    for _ in range(2):
        world.run("diagnose")
    assert [until for _, until in spans()] == [None]
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 60)
    world.git("checkout", "HEAD", "--", v3.unused)
    world.run("diagnose")
    [(at, until)] = spans()
    assert until - at >= 60 and deletions.lasting(v3.root) == set()


def test_the_daemon_records_a_deletion(world, v3):
    driven.start(world)
    v3.unused.unlink()
    deletions = world.store().deletions
    assert wait_for(lambda: deletions.lasting(v3.root)) == {str(v3.unused)}


def test_folder_links_are_recorded_as_they_come_and_go_and_are_purged(world):
    skills = world.project / ".claude/skills"
    for name in ("a", "b"):
        write(world.project / f"shared/{name}/deploy/SKILL.md", "---\nname: deploy\ndescription: Ship.\n---\nGo.\n")
    skills.parent.mkdir()
    for name in ("a", "a", "b"):
        skills.unlink(missing_ok=True)
        skills.symlink_to(f"../shared/{name}")
        world.run("diagnose")
    links = world.store().folder_links
    assert [(one.path, one.link, one.until is None) for one in links.in_scope(world.project)] == [
        (skills, "../shared/a", False),
        (skills, "../shared/b", True),
    ]
    skills.unlink()
    shutil.copytree(world.project / "shared/b", skills)
    world.run("diagnose")
    assert links.lasting(world.project) == {}
    world.run("forget", "--purge")
    assert links.in_scope(world.project) == []
