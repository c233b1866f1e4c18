"""A full disk, no inodes and a read-only file system, under the real daemon."""

import os
from pathlib import Path

import pytest

from healthd.app.diagnose import diagnose
from healthd.app.session import Session
from healthd.store import failover
from healthd.system.folders import spares_of_own
from tests.support import driven
from tests.support.forking import Forked, run_as_script
from tests.support.mounts import Disk, tmpfs
from tests.support.world import codes, content, snapshot, wait_for, write

FAULTS = {"full": Disk.fill, "no inodes": Disk.use_up_inodes, "read-only": Disk.make_read_only}
each_fault = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)


def close_the_spares(world):
    """A folder that others may write to is never used."""
    for spare in (one.path for one in spares_of_own(world.state)):
        spare.mkdir(parents=True, exist_ok=True)
        spare.chmod(0o777)


def status_is(world, wanted):
    wait_for(lambda: world.json("status")["workspaces"][0]["status"] == wanted, f"the status {wanted}")


def let_it_look(daemon):
    """No event tells of a disk, so the daemon waits for its next poll, and then for its next try."""
    daemon.clock.let_pass(driven.A_MOMENT)
    daemon.clock.run_periodic_jobs()
    daemon.clock.let_pass(driven.A_MOMENT)


@each_fault
def test_under_the_workspace_the_repair_waits_for_room(world, v3, fault):
    whole = content(v3.pm)
    with tmpfs(v3.root, inodes=200) as disk:
        world.run("diagnose")
        v3.pm.write_text("")
        before = snapshot(v3.root)
        fault(disk)
        daemon = driven.start(world)
        daemon.wait_for_log("Could not repair it")
        # Each further try has a temporary file for an instant.
        wait_for(lambda: {name: data for name, data in snapshot(v3.root).items() if "filler" not in name} == before)
        assert "state.unwritable" in codes(world.json("diagnose"))

        disk.heal()
        let_it_look(daemon)
        wait_for(lambda: content(v3.pm) == whole, "the repair")
        status_is(world, "healthy")
        assert len(world.repairs()) == 1


@each_fault
def test_under_the_store_repairs_go_on_from_elsewhere_and_all_moves_back(world, v3, fault):
    world.settings("[store]\nreserve_mib = 0\n")
    whole = content(v3.state)
    with tmpfs(world.state, inodes=200) as disk:
        daemon = driven.start(world)
        fault(disk)
        let_it_look(daemon)
        daemon.wait_for_log("[store.relocated]")
        v3.state.write_bytes(b"\0" * len(whole))
        daemon.wait_for_log("Done:")
        [repair] = world.repairs()
        assert (content(v3.state), content(repair["backup"])) == (whole, b"\0" * len(whole))
        assert repair["backup"].startswith(str(world.home / ".cache"))
        assert "store.relocated" in codes(world.json("diagnose"))
        assert world.run("pause").status == 0

        disk.heal()
        let_it_look(daemon)
        status_is(world, "healthy")
        [repair] = world.repairs()
        assert Path(repair["backup"]).parent == world.state / "backups"
        assert not list(world.home.glob(".cache/*/store.db"))
        assert world.json("status")["workspaces"][0]["paused_until"]
        world.run("undo")
        assert content(v3.state) == b"\0" * len(whole)


@each_fault
def test_with_nowhere_to_write_copies_wait_in_memory_and_nothing_is_repaired(world, v3, fault):
    world.settings("[store]\nreserve_mib = 0\n")
    close_the_spares(world)
    with tmpfs(world.state, inodes=200) as disk:
        world.run("init")
        fault(disk)
        daemon = driven.start(world, "--verbose")
        daemon.wait_for_log("[store.memory_only]")
        assert world.adopt(Forked(run_as_script, "run")).wait(30) == 3
        edited = content(v3.pm) + b"An edit that only the daemon's memory holds.\n"
        v3.pm.write_bytes(edited)
        v3.po.unlink()
        daemon.clock.let_pass(driven.A_MOMENT)
        daemon.wait_for_log("could not be backed up")
        v3.pm.unlink()
        daemon.clock.let_pass(driven.A_MOMENT)
        daemon.wait_for_log("could not be backed up", 2)
        status_is(world, "critical")
        report = world.json("recover", "--yes")
        assert any("persistence is off" in one["message"] for one in report["findings"])
        assert {action["outcome"] for action in report["actions"]} == {"failed"}
        assert not v3.pm.exists()

        disk.heal()
        let_it_look(daemon)
        wait_for(lambda: content(v3.pm) == edited and v3.po.exists(), "the repairs", 40)


def test_the_reserve_carries_a_repair_on_a_disk_that_holds_everything(world, v3):
    close_the_spares(world)
    whole = content(v3.pm)
    with tmpfs(world.base, size="64m") as disk:
        daemon = driven.start(world)
        wait_for(lambda: (world.state / "reserve/space").exists())
        world.run("pause")
        v3.pm.write_text("")
        disk.fill()
        let_it_look(daemon)
        daemon.wait_for_log("[disk.low]")
        assert world.run("resume").status == 0
        wait_for(lambda: content(v3.pm) == whole and world.repairs(), "the repair")
        assert world.json("diagnose")["status"] == "critical"

        disk.fill()
        assert world.json("status")["running"]
        assert {"disk.low", "store.unavailable"} <= set(codes(world.json("diagnose")))
        disk.heal()
        let_it_look(daemon)
        status_is(world, "healthy")
        wait_for(lambda: (world.state / "reserve/space").exists(), "the reserve to be taken again")


def test_when_memory_is_spent_persistence_is_off(world, v3, monkeypatch):
    monkeypatch.setattr(failover, "MEMORY_BYTES", 2**18)
    close_the_spares(world)
    write(world.state, "a file where the folder should be")
    session = Session(world.project, home=False)
    session.store.db.may_use_memory = True
    assert codes(diagnose(session).model_dump(mode="json")) == ["store.memory_only"]
    v3.pm.write_text(os.urandom(2**19).hex())
    assert codes(diagnose(session).model_dump(mode="json")) == ["store.unavailable"]
