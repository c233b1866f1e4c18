import json
import os
import subprocess
import sys
import time

import pytest

from healthd.checks.integrity import check_files
from healthd.recovery import apply, swap
from tests.support.agent_activity import Activity, by_rename, holding_lock
from tests.support.agent_samples import SERVERS, age, dumps, load, main_config
from tests.support.world import codes, content, wait_for, write

CRASH_IN_THE_SWAP = """
import os
from healthd import cli
from healthd.recovery import swap
replace = swap._replace
swap._replace = lambda *arguments: (replace(*arguments), os._exit(9))
cli.run(["recover"])
"""


def test_ordinary_activity_causes_no_repair_and_no_warning_but_damage_is_repaired(world, files):
    daemon = world.daemon()
    with Activity(files, longest_rest=0.3) as activity:
        while len(activity.startups) < 25:
            assert codes(world.json("diagnose")) == []
            seen = len(activity.startups)
            wait_for(lambda seen=seen: len(activity.startups) > seen + 2)
    daemon.wait_for_copy(files.main)
    assert world.repairs() == [] and "degraded" not in daemon.log and "critical" not in daemon.log
    assert load(files.main)["numStartups"] == 7 + len(activity.startups)
    assert len(world.store().versions.of(files.main)) <= 6
    whole = files.main.read_bytes()
    write(files.main, whole[:900])
    wait_for(lambda: content(files.main) == whole, "the repair")


def test_churn_keeps_the_last_version_that_held_a_server(world, files):
    for count in range(8, 20):
        servers = {**SERVERS, "brief": {"command": "true"}} if count == 11 else SERVERS
        by_rename(files.main, dumps(main_config(numStartups=count, mcpServers=servers)))
        assert codes(world.json("diagnose")) == []
    versions = world.store().versions
    assert [json.loads(versions.read(one.sha))["numStartups"] for one in versions.of(files.main)] == [19, 11, 7]


@pytest.mark.parametrize(("servers", "expected"), [(SERVERS, []), ({}, ["config.wiped"])])
def test_a_copy_that_another_process_replaces_during_the_check(world, files, monkeypatch, servers, expected):
    by_rename(files.main, dumps(main_config(numStartups=8, cachedChangelog="x" * 40_000)))
    assert codes(world.json("diagnose")) == []
    read_state, saves = check_files.read_state, [main_config(numStartups=9)]

    def read_after_another_check(path):
        if path == files.main and saves:
            by_rename(path, dumps(saves.pop()))
            assert world.spawn("diagnose").status == 0
            by_rename(path, dumps(main_config(numStartups=10, mcpServers=servers)))
        return read_state(path)

    monkeypatch.setattr(check_files, "read_state", read_after_another_check)
    report = world.json("diagnose")
    assert not saves and codes(report) == expected
    assert all("mcpServers" in one["message"] for one in report["findings"] if one["code"] in expected)


def test_nothing_is_done_while_a_writer_holds_the_lock(world, files):
    whole = files.main.read_bytes()
    with holding_lock(files.main):
        write(files.main, whole[:900])
        report = world.json("recover", "--yes")
        assert [one["outcome"] for one in report["actions"] if one["path"] == str(files.main)] == ["failed"]
        assert files.main.read_bytes() == whole[:900]
    assert codes(world.json("recover")) == [] and files.main.read_bytes() == whole


def test_a_live_process_in_a_lock_file_holds_it_however_old(world, files):
    age(
        write(files.openclaw.with_name("openclaw.json.lock"), dumps({"pid": os.getpid(), "createdAt": "2026-01-01"})),
        40,
    )
    write(files.openclaw, "")
    world.run("recover")
    assert files.openclaw.read_bytes() == b""


def test_an_abandoned_lock_is_left_alone_and_stops_no_repair(world, files):
    lock, whole = world.home / ".claude.json.lock", files.main.read_bytes()
    lock.mkdir()
    age(lock)
    write(files.main, "")
    world.run("recover")
    assert files.main.read_bytes() == whole and lock.is_dir()


@pytest.mark.parametrize("name", ["main", "openclaw"])
def test_the_lock_is_held_for_the_swap_and_not_for_the_backup(world, files, monkeypatch, name):
    path, held = getattr(files, name), {}
    for module, step in ((apply, "_write_ahead"), (swap, "prepare"), (swap, "_replace")):

        def spy(*arguments, step=step, real=getattr(module, step)):  # noqa: B008
            held[step] = os.path.exists(f"{path}.lock")
            real(*arguments)

        monkeypatch.setattr(module, step, spy)
    before = sorted(os.listdir(path.parent))
    write(path, "")
    assert codes(world.json("recover")) == []
    assert held == {"_write_ahead": False, "prepare": False, "_replace": True}
    assert sorted(os.listdir(path.parent)) == before


@pytest.mark.parametrize("taken_over", [False, True])
def test_after_a_crash_healthd_clears_its_own_lock_and_no_other(world, files, taken_over):
    lock = world.home / ".claude.json.lock"
    write(files.main, "")
    assert subprocess.run([sys.executable, "-c", CRASH_IN_THE_SWAP]).returncode == 9 and lock.is_dir()
    if taken_over:
        lock.rmdir()
        lock.mkdir()
    world.run("recover")
    assert lock.is_dir() == taken_over and load(files.main) == main_config()


def test_churn_keeps_the_version_that_ended_the_day(world, files, monkeypatch):
    midnight = time.mktime((*time.localtime(time.time() + 86400)[:3], 0, 0, 0, 0, 0, -1))
    for count, seconds in enumerate((-90, -60, -30, 30, 60), 8):
        monkeypatch.setattr(time, "time", lambda seconds=seconds: midnight + seconds)
        by_rename(files.main, dumps(main_config(numStartups=count)))
        world.run("diagnose")
    versions = world.store().versions
    stood = next(one for one in versions.of(files.main) if one.at <= midnight)
    assert json.loads(versions.read(stood.sha))["numStartups"] == 10
