"""Stale locks, told from live ones with real processes."""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import driven
from tests.support.needs import need_program
from tests.support.transcripts import backdate
from tests.support.world import HEALTHD, codes, content, wait_for, write


@pytest.fixture
def lock(world):
    write(world.home / ".openclaw/openclaw.json", "{gateway: {}}")
    return world.home / ".openclaw/openclaw.json.lock"


@pytest.fixture
def owner(world):
    return world.start(["sleep", "600"])


def ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])


def take(lock, pid, **more):
    return write(
        lock, json.dumps({"pid": pid, "createdAt": "2020-01-01T00:00:00.000Z", "starttime": ticks(pid), **more})
    )


def test_a_live_lock_stays_however_old_and_goes_when_its_owner_does(world, lock, owner):
    held = content(backdate(take(lock, owner.pid), 10**7))
    assert codes(world.json("recover", "--yes")) == []
    assert content(lock) == held
    owner.kill()
    wait_for(lambda: psutil.Process(owner.pid).status() == psutil.STATUS_ZOMBIE)
    assert codes(world.json("diagnose")) == ["lock.stale"]
    owner.wait()

    report = world.json("recover")
    assert (report["status"], content(lock), content(report["actions"][0]["backup"])) == ("healthy", None, held)
    world.run("undo")
    world.run("recover", "--yes")
    assert content(lock) == held


def test_a_recycled_pid_is_told_by_its_start_time(world, lock, owner):
    take(lock, owner.pid, starttime=ticks(owner.pid) - 1)
    assert world.json("recover")["status"] == "healthy"
    assert not lock.exists()
    assert owner.poll() is None


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        '{"pid": -1}',
        '{"pid": true}',
        '{"pid": 99999999999999}',
        '{"pid": 4194303, "hostname": "another"}',
        '{"pid": 4194303, "pidns": "pid:[1]"}',
        '{"pid": 1, "createdAt": "2001-01-01T00:00:00Z"}',
    ],
)
def test_without_proof_it_takes_consent(world, lock, text):
    backdate(write(lock, text))
    assert codes(world.json("recover")) == ["lock.doubtful"]
    assert lock.exists()
    assert world.json("recover", "--yes")["status"] == "healthy"
    assert not lock.exists()


def test_a_lock_that_is_being_made_or_is_held_through_the_kernel_is_live(world, lock):
    write(lock, "")
    assert codes(world.json("recover", "--yes")) == []
    with write(lock, '{"pid": 4194303}').open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert codes(world.json("recover", "--yes")) == []
    assert lock.exists()


def test_a_lock_folder_goes_on_consent_once_nothing_renews_it(world):
    write(world.home / ".claude.json", "{}")
    folder = world.home / ".claude.json.lock"
    folder.mkdir()
    assert codes(world.json("recover", "--yes")) == []
    backdate(folder)
    assert codes(world.json("recover")) == ["lock.doubtful"]
    assert folder.is_dir()
    assert world.json("recover", "--yes")["status"] == "healthy"
    assert not folder.exists()


def test_a_lock_folder_with_something_in_it_is_only_reported(world):
    kept = write(world.home / ".claude.json.lock/notes", "mine")
    backdate(kept.parent)
    report = world.json("recover", "--yes")
    assert (codes(report), report["actions"], content(kept)) == (["lock.doubtful"], [], b"mine")


def in_a_container():
    if os.geteuid() != 0:
        pytest.skip("needs root, for a pid namespace")
    return [need_program("unshare"), "--pid", "--fork", "--mount-proc", "--kill-child"]


def test_an_owner_inside_a_container_is_alive(world, lock):
    script = "import sys; print(open('/proc/self/stat').read().split()[21], flush=True); sys.stdin.read()"
    process = world.start([*in_a_container(), sys.executable, "-c", script], stdin=-1, stdout=subprocess.PIPE)
    take(lock, 1, starttime=int(process.stdout.readline()))
    assert codes(world.json("recover", "--yes")) == []
    assert lock.exists()


def test_from_inside_a_container_an_owner_outside_is_not_provably_gone(world, lock):
    take(lock, os.getpid())
    program, *options = in_a_container()
    assert codes(world.spawn(*options, HEALTHD, "recover", "--json", program=program).json) == ["lock.doubtful"]
    assert lock.exists()


def test_the_daemon_removes_a_dead_owners_lock(world, lock, owner):
    daemon = driven.start(world)
    held = content(take(world.base / "lock", owner.pid))
    owner.kill()
    owner.wait()
    write(lock, held)
    daemon.wait_for_log("Done: Removed the lock")
    assert not lock.exists()
