import os
import subprocess

import psutil

from tests.support.world import HEALTHD, snapshot, wait_for


def test_the_demo_restores_a_folder_heals_three_files_and_leaves_nothing_behind(world, monkeypatch):
    (temporary := world.base / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(world.home / ".config"))
    world.settings('[remedies]\nrestore-last-good = "never"\n')
    before = snapshot(world.base)
    result = world.spawn("demo", "--json")
    assert result.status == 0, result
    assert [one["remedy"] for one in result.json["repairs"]] == ["restore-last-good"] * 3
    [folder] = result.json["restores"]
    assert (os.path.basename(folder["path"]), "3 files" in folder["summary"]) == (".claude", True)
    assert all(one["milliseconds"] > 0 for one in result.json["repairs"])
    assert (snapshot(world.base), os.listdir(temporary), world.state.exists()) == (before, [], False)


def test_a_demo_that_is_killed_takes_its_daemon_and_folder_with_it(world, monkeypatch):
    (temporary := world.base / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    demo = world.start([HEALTHD, "demo"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert b"guards a throwaway" in demo.stdout.readline()
    (daemon,) = wait_for(psutil.Process(demo.pid).children)
    demo.terminate()
    assert (demo.wait(30), daemon.is_running(), os.listdir(temporary)) == (3, False, [])
