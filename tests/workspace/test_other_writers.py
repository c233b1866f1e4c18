"""stow, rsync and their kin are left to finish."""

import os
import random
import shutil
import sys

import pytest

from healthd.workspace import other_writers
from tests.support import driven
from tests.support.everyday.person import Tinkerer, slow_rsync
from tests.support.needs import need_program
from tests.support.world import HEALTHD, content, wait_for, write


def test_a_removed_link_waits_and_then_comes_back(world):
    need_program("stow")
    world.settings('[remedies]\nrestore-many = "auto"\n')
    me = Tinkerer(world, random.Random(1))
    me.clock = driven.start(world, world.project).clock
    links = [world.home / ".claude/style.md", world.home / ".claude/hooks"]
    for link in links:
        link.unlink()
    me.pause()
    assert not any(link.exists() for link in links)
    me.rest()
    assert all(link.is_symlink() for link in links)
    me.stow("-R", "a")
    assert content(links[1] / "stop.sh") == content(me.dotfiles / "a/.claude/hooks/stop.sh")


def test_nothing_is_restored_while_rsync_runs_there(world, v3, healthd):
    need_program("rsync")
    healthd.start()
    release = shutil.copytree(v3.base, world.base / "release", ignore=shutil.ignore_patterns("pm.md"))
    with slow_rsync(release, v3.base, lambda: not v3.pm.exists()):
        assert healthd.leaves_all_alone()
    healthd.act()
    wait_for(v3.pm.exists)


def test_an_rsync_that_only_reads_there_holds_nothing_back(world, v3):
    need_program("rsync")
    world.run("diagnose")
    backup = world.base / "backup"
    with slow_rsync(v3.root, backup, lambda: any(backup.glob(".*large*"))) as rsync:
        v3.pm.unlink()
        world.run("recover")
        assert (v3.pm.exists(), rsync.poll()) == (True, None)


@pytest.mark.parametrize(("line", "waits"), [("chezmoi apply", True), ("dotbot -c x", True), ("chezmoi cd", False)])
def test_a_manager_of_the_home_holds_back_repairs_of_dotfiles_alone(world, v3, monkeypatch, line, waits):
    settings = write(world.home / ".claude/settings.json", '{"model": "opus"}\n')
    world.run("diagnose")
    program, *arguments = line.split()
    # Under its own name it would hold back the repairs of every other test that runs meanwhile.
    name = f"{program}-{os.getpid()}"
    monkeypatch.setitem(other_writers._MANAGERS, name, other_writers._MANAGERS[program])
    started = world.base / "started"
    # It is known by its command line alone.
    script = write(world.base / name, f"import time\nopen({str(started)!r}, 'w')\ntime.sleep(600)\n")
    settings.write_text("")
    v3.pm.unlink()
    world.start([sys.executable, script, *arguments])
    wait_for(started.exists)
    world.run("recover")
    assert (content(settings) == b"", v3.pm.exists()) == (waits, True)


def test_a_git_hook_may_run_recover(world, v3):
    world.commit()
    world.run("diagnose")
    hook = write(v3.root / ".git/hooks/post-checkout", f"#!/bin/sh\n'{HEALTHD}' recover\n")
    hook.chmod(0o755)
    v3.pm.write_bytes(b"")
    world.git("switch", "-c", "topic")
    assert content(v3.pm)
