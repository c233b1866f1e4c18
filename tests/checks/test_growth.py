"""What fills a disk is named, and only logs are ever cleared."""

import os
import sqlite3

from healthd.probes import disks
from tests.support.mounts import tmpfs
from tests.support.world import codes, content, snapshot, write

MIB = 2**20


def named(report, *wanted):
    return {one["path"]: one for one in report["findings"] if one["code"] in (wanted or ("disk.hog", "disk.growing"))}


def test_the_hogs_are_named_and_only_logs_are_cleared_on_consent(world):
    with tmpfs(world.home, size="16m") as disk:
        debug = world.home / ".claude/debug"
        logs = [write(debug / f"{number}.txt", "x" * 100_000) for number in range(60)]
        wal = write(world.home / ".codex/log/state.sqlite-wal", "w" * 4 * MIB)
        (debug / "link.txt").symlink_to(write(world.home / "notes.txt", "mine"))
        write(debug / "keep.md", "mine")
        sqlite3.connect(debug / "disguised.log").execute("CREATE TABLE t (a)").connection.close()
        with write(debug / "open.txt", "live").open("a"):
            video = disk.fill(world.home / "videos/big.mp4")
            before = snapshot(world.home)

            report = world.json("recover")
            assert set(named(report)) == {str(debug), str(wal), str(video)}
            assert "never delete" in named(report)[str(wal)]["advice"]
            [offer] = named(report, "disk.low")[str(world.home)]["remedies"]
            assert (offer["name"], offer["consent"], "no backup" in offer["summary"]) == ("clear-logs", True, True)
            assert snapshot(world.home) == before

            assert world.json("recover", "--yes")["status"] == "healthy"
        assert before.keys() - snapshot(world.home).keys() == {str(log.relative_to(world.home)) for log in logs}


def test_one_recover_clears_the_logs_and_finishes_the_repairs(world, v3):
    whole = content(v3.pm)
    with tmpfs(world.base) as disk:
        world.run("diagnose")
        v3.pm.write_text("")
        log = write(world.home / ".claude/debug/a.txt", "")
        world.store().reserve.release()
        disk.fill(log)
        report = world.json("recover", "--yes")
        assert (report["status"], content(v3.pm)) == ("healthy", whole)
        assert {action["outcome"] for action in report["actions"]} == {"applied"}


def test_a_log_folder_that_is_a_link_is_not_cleared(world):
    with tmpfs(world.home) as disk:
        diary = write(world.home / "documents/diary.txt", "mine")
        (world.home / ".claude").mkdir()
        (world.home / ".claude/debug").symlink_to(diary.parent)
        disk.fill()
        assert world.json("recover", "--yes")["actions"] == []
        assert content(diary) == b"mine"


def test_what_grows_is_told_from_what_is_only_large(world, v3):
    with tmpfs(v3.root, size="16m") as disk:
        large, log = write(v3.root / "data/large.bin", "x" * 10 * MIB), write(v3.root / "out/run.log", "x")
        os.utime(large, (0, 0))
        assert named(world.json("diagnose")) == {}
        disk.fill(log, leave=4 * MIB)
        report = world.json("diagnose")
        assert (report["status"], set(named(report))) == ("healthy", {str(log)})

        disk.fill(log, leave=MIB)
        large.touch()
        report = world.json("diagnose")
        assert "3.0 MiB was added" in named(report, "disk.growing")[str(log)]["message"]
        assert set(named(report, "disk.hog")) == {str(large)}


def test_the_folder_that_took_the_inodes_is_named(world, v3):
    with tmpfs(v3.root, inodes=300):
        for number in range(265):
            write(v3.root / f"cache/{number}", "")
        report = world.json("diagnose")
        assert codes(report) == ["disk.inodes_low"]
        assert "265 files" in named(report)[str(v3.root / "cache")]["message"]


def test_a_walk_is_bounded(world, monkeypatch):
    monkeypatch.setattr(disks, "MOST_ENTRIES", 10)
    for number in range(30):
        write(world.project / str(number), "x")
    found = disks.measure([str(world.project)], world.project.stat().st_dev, MIB, 0)
    assert (found.entries.total(), found.is_whole) == (10, False)
