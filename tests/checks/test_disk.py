"""ENOSPC and EROFS, on real tmpfs."""

from healthd.probes.disks import usage
from tests.support.mounts import tmpfs
from tests.support.world import codes, write


def levels(report, code):
    return [(one["path"], one["severity"]) for one in report["findings"] if one["code"] == code]


def test_usage_of_a_path_that_does_not_exist_yet(world):
    with tmpfs(world.project, size="4m", inodes=100) as disk:
        disk.fill(leave=2**20)
        assert usage(world.project / "not/yet") == (world.project, 4 * 2**20, 2**20, 100, 98, False)


def test_space_runs_low_and_then_out(world, v3):
    with tmpfs(v3.root) as disk:
        assert world.json("diagnose")["status"] == "healthy"
        disk.fill(leave=2**19)
        assert levels(world.json("diagnose"), "disk.low") == [(str(v3.root), "warning")]
        disk.fill()
        report = world.json("diagnose")
        assert levels(report, "disk.low") == [(str(v3.root), "critical")]
        assert levels(report, "state.unwritable") == [(str(v3.state), "critical")]
        disk.heal()
        assert world.json("diagnose")["status"] == "healthy"


def test_inodes_run_out(world, v3):
    with tmpfs(v3.root, inodes=100) as disk:
        disk.use_up_inodes()
        assert codes(world.json("diagnose")) == ["disk.inodes_low", "state.unwritable"]


def test_a_read_only_file_system_is_named_once(world, v3):
    with tmpfs(v3.root) as disk:
        disk.make_read_only()
        report = world.json("diagnose")
        assert codes(report) == ["disk.read_only", "state.unwritable"]
        assert all("remount,rw" in one["advice"] and "read-only" in one["message"] for one in report["findings"])


def test_the_homes_disk_counts_unless_it_is_left_out(world, v3):
    with tmpfs(world.home) as disk:
        disk.fill(leave=2**19)
        assert levels(world.json("diagnose"), "disk.low") == [(str(world.home), "warning")]
        assert levels(world.json("diagnose", "--no-home"), "disk.low") == []


def test_the_stores_disk_is_reported_once(world, v3):
    with tmpfs(world.state, size="32m") as disk:
        world.run("diagnose")
        disk.fill(leave=2 * 2**20)
        assert levels(world.json("diagnose"), "disk.low") == [(str(world.state), "warning")]


def test_a_disk_that_holds_everything_is_reported_once_though_healthd_writes_to_it(world, v3):
    write(world.home / ".claude/settings.json", "{}")
    with tmpfs(world.base) as disk:
        disk.fill(leave=700 * 2**10)
        assert levels(world.json("diagnose"), "disk.low") == [(str(world.base), "warning")]


def test_thresholds_can_be_set(world, v3):
    world.settings("[disk]\nwarning_percent = 60\n")
    with tmpfs(v3.root) as disk:
        disk.fill(leave=4 * 2**20)
        assert codes(world.json("diagnose")) == ["disk.low"]
