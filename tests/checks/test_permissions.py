"""EACCES, as a real unprivileged user."""

import os
import re
import shlex
import stat
import subprocess

import pytest

from tests.support.transcripts import WHOLE, plant
from tests.support.unprivileged import Unprivileged
from tests.support.world import codes, content, snapshot, wait_for, write


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def about(report, path):
    [finding] = [one for one in report["findings"] if one["path"] == str(path) and one["severity"] != "unknown"]
    return finding


def command_in(finding):
    return re.search("`(.*)`", finding["advice"])[1]


def test_modes_are_named_with_the_exact_command_and_fixed_on_consent(world, v3):
    user = Unprivileged(world)
    assert user.json("diagnose")["status"] == "healthy"
    before = snapshot(v3.root)
    for path, bad in {v3.pm: 0o000, v3.state: 0o444, v3.config: 0o444, v3.po: 0o444, v3.task.parent: 0o000}.items():
        path.chmod(bad)

    report = user.json("recover")
    assert {action["outcome"] for action in report["actions"]} == {"needs_consent"}
    assert mode(v3.pm) == 0
    expected = {
        v3.pm: ("permissions.unreadable", "critical", "u+r"),
        v3.state: ("state.unwritable", "critical", "u+w"),
        v3.config: ("permissions.unwritable", "warning", "u+w"),
        v3.po: ("permissions.unwritable", "info", "u+w"),
        v3.task.parent: ("permissions.unreadable", "critical", "u+rwx"),
    }
    for path, (code, severity, change) in expected.items():
        finding = about(report, path)
        assert (finding["code"], finding["severity"]) == (code, severity)
        assert shlex.split(command_in(finding)) == ["chmod", change, str(path)]

    assert user.json("recover", "--yes")["status"] == "healthy"
    assert [mode(path) for path in expected] == [0o400, 0o644, 0o644, 0o444, 0o700]
    assert snapshot(v3.root) == before


def test_files_left_to_root_get_a_chown_that_works(world, v3):
    user = Unprivileged(world)
    user.give_to_root(v3.pm, v3.state.parent, v3.state, v3.task.parent, v3.task)

    report = user.json("recover", "--yes")
    assert report["actions"] == []
    assert about(report, v3.state)["code"] == "state.unwritable"
    assert "belongs to root" in about(report, v3.state)["message"]
    assert about(report, v3.pm)["code"] == about(report, v3.task)["code"] == "permissions.foreign_owner"
    assert command_in(about(report, v3.pm)) == f"sudo chown nobody:nogroup {shlex.quote(str(v3.pm))}"

    for path in (v3.pm, v3.state, v3.task):
        subprocess.run(command_in(about(report, path)).removeprefix("sudo "), shell=True, check=True)
    assert user.json("diagnose")["findings"] == []


def test_sessions_left_to_root_get_a_chown(world):
    session, elsewhere = plant(world, WHOLE), world.home / ".claude/projects/-work-other"
    session.chmod(0o600)
    elsewhere.mkdir()
    user = Unprivileged(world)
    user.give_to_root(session, elsewhere)
    report = user.json("diagnose")
    for path in (session, elsewhere):
        subprocess.run(shlex.split(command_in(about(report, path)))[1:], check=True)
    assert codes(user.json("diagnose")) == []


def test_under_sudo_healthd_gives_the_files_back_itself(world, v3):
    user = Unprivileged(world)
    user.give_to_root(v3.pm)
    assert codes(world.json("recover")) == ["permissions.foreign_owner"]
    assert world.json("recover", "--yes")["status"] == "healthy"
    assert v3.pm.stat().st_uid == user.uid
    world.run("undo")
    assert v3.pm.stat().st_uid == 0


def test_a_config_linked_into_a_tree_of_roots_is_no_fault(world):
    managed = write(world.base / "nix/app.json", "{}")
    (world.project / "app.json").symlink_to(managed)
    write(world.project / "healthd.toml", '[[files]]\npath = "app.json"\n')
    user = Unprivileged(world)
    user.give_to_root(managed)
    assert codes(user.json("diagnose")) == []


@pytest.mark.parametrize(("bad", "fixed"), [(0o644, 0o600), (0o640, 0o600), (0o602, 0o600), (0o444, 0o400)])
def test_open_credentials_are_closed_on_consent_and_never_copied(world, bad, fixed):
    secret = write(world.project / "auth.json", '{"token": "planted-0123456789"}')
    write(world.project / "healthd.toml", '[[files]]\npath = "auth.json"\n')
    secret.chmod(bad)
    [finding] = [one for one in world.json("recover")["findings"] if one["code"] == "permissions.exposed"]
    assert shlex.split(command_in(finding)) == ["chmod", f"{fixed:o}", str(secret)]
    assert mode(secret) == bad

    world.run("recover", "--yes", "--only", "permissions.exposed")
    assert mode(secret) == fixed
    assert not any(b"planted" in data for data in snapshot(world.state).values())
    world.run("undo")
    assert mode(secret) == bad


def test_the_daemon_notices_a_chmod_at_once_and_leaves_it(world, v3):
    user = Unprivileged(world)
    daemon = user.daemon()
    original = content(v3.pm)
    v3.pm.chmod(0)
    daemon.wait_for_log("[permissions.unreadable]")
    assert mode(v3.pm) == 0
    v3.pm.chmod(0o644)
    wait_for(lambda: world.json("status")["workspaces"][0]["status"] == "healthy")
    assert content(v3.pm) == original


def test_diagnose_writes_nothing_to_learn_that_state_can_be_written(world, v3):
    def times():
        return {path: os.stat(path).st_ctime_ns for path in [v3.root, *v3.root.rglob("*")]}

    before = times()
    assert {"state", "disk", "permissions"} <= set(world.json("diagnose")["capabilities"]["working"])
    assert times() == before
