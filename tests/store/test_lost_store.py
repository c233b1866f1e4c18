"""A store that is corrupt, deleted, or from a later version."""

import contextlib
import os
import shutil
import sqlite3

import pytest

from healthd.store.versions import Versions
from tests.support import driven
from tests.support.world import codes, content, wait_for


def overwrite(file, offset):
    with file.open("r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xde\xad" * ((file.stat().st_size - offset) // 2))


LOSSES = {
    "garbage": lambda file: overwrite(file, 0),
    "garbage after the schema": lambda file: overwrite(file, 8192),
    "cut": lambda file: os.truncate(file, 10_000),
    "emptied": lambda file: os.truncate(file, 0),
    "deleted": os.unlink,
}


def switches(world):
    return [(one["registered"], one["mode"], bool(one["paused_until"])) for one in world.json("status")["workspaces"]]


@pytest.mark.parametrize("loss", LOSSES)
def test_with_no_daemon_it_is_rebuilt_and_the_switches_survive(world, v3, loss):
    for command in ("init", "fallback", "pause"):
        world.run(command)
    LOSSES[loss](world.state / "store.db")
    damaged = content(world.state / "store.db")
    report = world.json("diagnose")
    assert codes(report, "critical", "warning", "unknown") == ["workspace.safe_mode"]
    assert switches(world) == [(True, "safe", True)]
    assert [content(file) for file in world.state.glob("store.db.corrupt-*")] == [damaged] * bool(damaged)
    assert ("store.rebuilt" in codes(report, "info")) == bool(damaged)


def test_a_forgotten_workspace_does_not_come_back(world, v3):
    world.run("init")
    world.run("forget")
    (world.state / "store.db").unlink()
    assert switches(world) == []


def test_the_default_state_directory_may_go_whole(world, v3, monkeypatch):
    monkeypatch.delenv("HEALTHD_HOME")
    world.run("init")
    shutil.rmtree(world.home / ".local")
    assert switches(world) == [(True, "normal", False)]


def test_the_daemon_outlives_one_loss_after_another(world, v3):
    world.run("init")
    world.run("pause")
    whole, daemon = content(v3.pm), driven.start(world)
    for lose in [*LOSSES.values(), lambda file: shutil.rmtree(file.parent, ignore_errors=True)]:
        lose(world.state / "store.db")
        whole += b"More.\n"
        v3.pm.write_bytes(whole)
        wait_for(lambda: has_copy(world, v3.po) and has_copy(world, v3.pm), "new copies")
        wait_for(lambda: switches(world) == [(True, "normal", True)], "the switches")
    world.run("resume")
    v3.pm.unlink()
    daemon.wait_for_log("Done:")
    assert content(v3.pm) == whole


def has_copy(world, path):
    with contextlib.closing(world.store().db) as db:
        return Versions(db).last_good_bytes(path) == content(path)


def test_a_newer_store_is_left_as_it_is_and_nothing_is_repaired(world, v3):
    world.run("init")
    daemon = driven.start(world)
    with contextlib.closing(sqlite3.connect(world.state / "store.db")) as later_version:
        later_version.executescript("PRAGMA user_version = 999; PRAGMA journal_mode = WAL")
    newer = content(world.state / "store.db")
    v3.pm.unlink()
    daemon.wait_for_log("could not be backed up")
    report = world.json("recover", "--yes")
    assert any("newer healthd" in one["message"] for one in report["findings"])
    assert world.json("pause")["error"]["code"] == "store_unavailable"
    assert switches(world) == [(True, "normal", False)]
    assert (content(world.state / "store.db"), v3.pm.exists()) == (newer, False)
    assert list(world.home.glob(".cache/**/*")) == []
