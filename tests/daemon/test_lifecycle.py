"""One daemon, many workspaces, and folders that come and go."""

import shutil
import signal

import pytest

from healthd.app.guard import Guard
from healthd.daemon import repairer
from healthd.daemon.repairer import Pace
from healthd.system import clock
from healthd.system.events.observer import ObserverSource
from healthd.system.events.watches import Watches
from healthd.system.platform import PLATFORM
from tests.support import bmad, driven
from tests.support.world import codes, content, wait_for, write


def heals(path):
    whole = content(path)
    path.write_bytes(b"")
    return wait_for(lambda: content(path) == whole, f"the repair of {path}")


def guarded(world):
    return [one["path"] for one in world.json("status")["workspaces"]]


def test_workspaces_are_added_and_removed_while_it_runs(world, v3):
    other = bmad.small_v3(world.base / "other")
    daemon = driven.start(world)
    world.run("init", "-C", other.root)
    daemon.wait_until_ready()
    assert guarded(world) == [str(v3.root), str(other.root)]
    assert heals(other.pm)
    world.run("forget")
    wait_for(lambda: guarded(world) == [str(other.root)])
    v3.pm.write_text("")
    assert heals(other.po)
    assert content(v3.pm) == b""


def test_there_is_one_daemon_per_user_and_sigterm_ends_it_cleanly(world, v3):
    daemon = world.daemon()
    second = world.spawn("run", "--json")
    assert (second.status, second.json["error"]["code"]) == (3, "already_running")
    assert daemon.stop() == 0
    assert (world.json("status")["running"], "Traceback" in daemon.log) == (False, False)


@pytest.mark.parametrize("fate", ["deleted", "renamed", "replaced"])
@pytest.mark.parametrize("which", ["personas", "root"])
def test_a_watched_folder_may_go_and_come_back(world, v3, fate, which, monkeypatch):
    daemon = driven.start(world)
    monkeypatch.chdir(world.base)
    folder, copy = (v3.root if which == "root" else v3.pm.parent), world.base / "copy"
    shutil.copytree(folder, copy)
    # The daemon would follow a workspace to a name that is not hidden.
    shutil.rmtree(folder) if fate == "deleted" else folder.rename(world.base / ".old")
    if fate != "replaced":
        daemon.clock.let_pass(driven.A_MOMENT)
        daemon.wait_for_log("workspace.gone" if which == "root" else "persona.missing")
        assert not folder.exists()
    copy.rename(folder)
    v3.po.write_bytes(content(v3.po) + b"Seen in the new folder.\n")
    daemon.wait_for_copy(v3.po)
    daemon.clock.let_pass(driven.A_MOMENT)
    assert heals(v3.po)


def test_a_file_or_a_whole_install_that_appears_later_is_guarded(world):
    world.run("init")
    daemon = driven.start(world)
    v3 = bmad.small_v3(world.project)
    daemon.wait_for_copy(v3.state)
    daemon.wait_for_copy(v3.pm)
    daemon.clock.let_pass(driven.A_MOMENT)
    assert heals(v3.state)
    assert world.repairs()[-1]["remedy"] == "restore-last-good"


def test_the_schedule_finds_what_no_event_tells(world, v3):
    world.settings("[checks.personas]\ninterval = 0.2\n")
    back_door, whole = world.base / "back-door", content(v3.pm)
    back_door.hardlink_to(v3.pm)
    driven.start(world)
    back_door.write_bytes(b"")
    wait_for(lambda: content(v3.pm) == whole)


def test_sighup_reloads_and_bad_settings_keep_the_old(world, v3):
    daemon = driven.start(world)
    world.settings('[ignore]\npaths = ["bmad-agent/personas/pm.md"]\n')
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: world.json("status")["workspaces"][0]["files"] == 10)
    world.settings("[ignore\n")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("Keeping the old settings")
    v3.pm.write_text("")
    assert heals(v3.po)
    assert content(v3.pm) == b""


def test_a_pause_shows_as_info_and_resume_catches_up(world, v3):
    daemon, whole = driven.start(world), content(v3.pm)
    world.run("pause", "10m")
    assert (codes(world.json("diagnose"), "info"), world.run("diagnose").status) == (["workspace.paused"], 0)
    v3.pm.unlink()
    daemon.wait_for_log("persona.missing")
    assert not v3.pm.exists()
    world.run("resume")
    wait_for(lambda: content(v3.pm) == whole)


def test_a_pause_ends_by_itself(world, v3):
    driven.start(world)
    world.run("pause", "1s")
    assert heals(v3.pm)


def test_the_portable_observer_tells_of_changes_too(world):
    source, seen = ObserverSource(), []
    try:
        Watches(source, lambda path, is_folder: seen.append((path, is_folder))).cover([str(world.project)])
        file = write(world.project / "new.json", "{}")
        wait_for(lambda: (str(file), False) in seen)
    finally:
        source.stop()


def test_a_fault_right_after_a_repair_is_no_burst(world, v3, monkeypatch):
    """The next file breaks once the first is whole, but before the daemon has finished its journal."""
    world.run("diagnose")
    guard, pace, carry_out = Guard(world.store(), v3.root), Pace(), repairer.carry_out
    v3.pm.unlink()
    guard.examine()
    broke_at = clock.now()
    pace.note(str(v3.pm), broke_at)

    def and_break_another(*arguments, **options):
        action = carry_out(*arguments, **options)
        pace.note(str(v3.po), broke_at + 0.1)
        return action

    monkeypatch.setattr(repairer, "carry_out", and_break_another)
    one = repairer.Repairer(guard, pace)
    made = one.repair(guard.runner.findings())
    clock.advance(0.1)
    assert len(made or one.repair(guard.runner.findings())) == 1
    assert pace.burst_ends < broke_at


def test_status_says_that_a_home_with_no_agent_has_no_files_yet(world, v3):
    driven.start(world, world.project)
    assert f"{world.home}: no agent has files here yet" in world.run("status").out


def test_a_watch_on_names_is_not_told_of_writes_that_another_asked_for(world):
    source, names, everything = PLATFORM.event_source(), [], []
    old = write(world.project / "old.json", "{}")
    try:
        Watches(source, lambda path, _: everything.append(path)).cover([str(world.project)])
        Watches(source, lambda path, _: names.append(path), "names").cover([str(world.project)])
        write(old, "[]")
        new = write(world.project / "new.json", "{}")
        wait_for(lambda: str(new) in names and str(old) in everything)
        assert names == [str(new)]
    finally:
        source.stop()
