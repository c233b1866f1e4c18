"""What `status`, `init`, `forget` and the log say beside a running daemon."""

import json
import os
import shutil
import time

from tests.support import bmad, driven
from tests.support.unprivileged import Unprivileged
from tests.support.world import content, wait_for, write


def test_status_and_init_name_the_variable_that_hides_the_daemon(world, v3, monkeypatch):
    monkeypatch.delenv("HEALTHD_HOME")
    daemon = world.daemon()
    monkeypatch.setenv("XDG_STATE_HOME", str(world.state))
    for command in ("status", "init"):
        said = world.run(command).out
        assert f"XDG_STATE_HOME is {world.state} here, and not set for the daemon" in said
        assert f"pid {daemon.process.pid}" in said and str(world.home / ".local/state/healthd") in said
        assert "healthd run" not in said

    monkeypatch.setenv("HOME", str(world.base))
    assert "not running" in world.run("status").out

    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(world.base))
    assert world.json("status")["notes"] == []
    write(world.base / "healthd/healthd.toml", "")
    assert "XDG_CONFIG_HOME" in world.run("status").out


def test_init_under_a_daemon_with_a_persona_that_only_git_has_is_healthy(world):
    daemon = driven.start(world)
    v3 = bmad.small_v3(world.project)
    world.commit()
    whole = content(v3.pm)
    v3.pm.unlink()
    wait_for(lambda: time.time() - v3.pm.parent.stat().st_ctime > 0.2, "the deletion to be no news")
    report = world.json("init")
    assert (report["status"], [one["outcome"] for one in report["actions"]]) == ("healthy", ["applied"])
    assert content(v3.pm) == whole
    daemon.wait_for_log("is healthy")
    assert "critical" not in daemon.log


def test_a_workspace_that_is_gone_is_one_line_until_it_is_back(world, v3, monkeypatch):
    world.run("init")
    monkeypatch.chdir(world.base)
    v3.root.rename(world.base / ".unplugged")
    daemon = driven.start(world)
    for told in (daemon.log, world.run("status").out):
        (line,) = [line for line in told.splitlines() if str(v3.root) in line or "bmad-agent" in line]
        assert "gone" in line and f"healthd forget '{v3.root}'" in line
    assert not v3.root.exists()

    (world.base / ".unplugged").rename(v3.root)
    daemon.wait_for_log(f"{v3.root} is healthy")
    assert world.json("status")["workspaces"][0]["gone"] is False


def test_status_counts_the_many_repairs_that_wait(world, v3):
    world.run("init")
    shutil.rmtree(v3.base)
    world.run("diagnose")
    waiting = len(world.json("status")["workspaces"][0]["pending_consents"])
    said = world.run("status").out
    assert f"{waiting} repairs are waiting for your consent" in said
    assert world.run("status", "--verbose").out.count("Waiting for consent") == waiting


def test_the_home_is_listed_once_and_its_history_can_be_purged(world, monkeypatch):
    settings = write(world.home / ".claude/settings.json", json.dumps({"model": "earlier"}))
    monkeypatch.chdir(world.home)
    world.run("init")
    settings.write_text("")
    (repair,) = world.json("recover")["actions"]
    settings.write_text(json.dumps({"model": "present"}))
    daemon = driven.start(world)
    assert world.run("status").out.count(f"{world.home}:") == 1
    facts = world.json("status")
    assert (facts["workspaces"], facts["home"]["registered"], facts["home"]["files"]) == ([], True, 1)

    assert "history is deleted" in world.run("forget", "--purge", world.home).out
    assert content(repair["backup"]) is None
    daemon.wait_for_copy(settings)
    history = world.json("history", settings)
    assert (history["repairs"], len(history["versions"])) == ([], 1)


def test_purging_the_home_first_puts_back_an_edit_that_only_its_history_has(world, monkeypatch):
    settings = write(world.home / ".codex/config.toml", 'model = "earlier"\n')
    world.run("diagnose")
    settings.write_text(edit := 'model = "mine"\nhalf done\n')
    world.run("fallback")
    assert settings.read_text() != edit
    world.run("forget", "--purge", world.home)
    assert settings.read_text() == edit


def test_a_repair_that_needs_another_owner_names_the_owner_and_the_command(world, v3):
    world.run("diagnose")
    v3.pm.write_text("")
    user = Unprivileged(world)
    for owned in (v3.pm, v3.pm.parent):
        user.hand_over()
        user.give_to_root(owned)
        (action,) = [one for one in user.json("recover")["actions"] if one["outcome"] == "failed"]
        assert f"{owned} belongs to root" in action["reason"] and ".tmp" not in action["reason"]
        assert "`sudo chown " in action["reason"] and f"'{owned}'`" in action["reason"]
    user.hand_over()
    os.chown(v3.pm, user.uid, 0)
    assert "belongs to the group root" in user.run("recover").out
    assert not list(v3.pm.parent.glob(".healthd*"))
