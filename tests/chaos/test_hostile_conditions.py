"""The daemon when the system around it misbehaves."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import bmad, driven
from tests.support.needs import need, need_program
from tests.support.world import HEALTHD, codes, content, freeze, snapshot, wait_for, write


def test_damage_whose_event_was_lost_in_an_overflow_is_repaired(world, v3):
    daemon = driven.start(world)
    whole = content(v3.pm)
    freeze(daemon.process.pid)
    noise = [write(v3.root / name, "") for name in "ab"]
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
        os.utime(noise[number % 2])
    v3.pm.unlink()
    daemon.process.send_signal(signal.SIGCONT)
    wait_for(lambda: content(v3.pm) == whole)


@pytest.mark.parametrize(("limit", "value"), [("max_inotify_watches", 4), ("max_inotify_instances", 0)])
def test_without_enough_watches_it_polls_and_says_so(world, v3, limit, value):
    # The limit is that of a user namespace made for this daemon alone.
    unshare = [need_program("unshare"), "--user", "--map-root-user"]
    limited = [*unshare, "sh", "-c", f'echo {value} >/proc/sys/user/{limit} && exec "$@"', "sh"]
    need(subprocess.run([*limited, "true"], capture_output=True).returncode == 0, "user namespaces")
    daemon = world.daemon(program=[*limited, HEALTHD])
    for path in (v3.pm, v3.task):
        whole = content(path)
        path.unlink()
        wait_for(lambda path=path, whole=whole: content(path) == whole)
    assert world.json("status")["watching"] == "polling"
    assert "polling" in daemon.log


@pytest.mark.parametrize("days", [400, -400])
def test_after_a_clock_jump_events_and_the_schedule_both_work(world, v3, days):
    library, offset = world.base / "clock.so", world.base / "offset"
    source = Path(__file__).with_name("clock.c")
    subprocess.run([need_program("gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
    world.settings("[checks.personas]\ninterval = 0.3\n")
    # No event tells of a write through a hard link in a folder that is not watched.
    back_door = world.base / "back-door"
    back_door.hardlink_to(v3.po)
    # Under a watchdog the daemon compares its clocks more often.
    faked = {"LD_PRELOAD": str(library), "CLOCK_OFFSET": str(offset), "WATCHDOG_USEC": "1000000"}
    daemon = world.daemon(env={**os.environ, **faked})
    whole = snapshot(v3.root)
    offset.symlink_to(str(days * 86400))
    v3.pm.unlink()
    daemon.wait_for_log("Done:")
    back_door.write_bytes(b"")
    daemon.wait_for_log("Done:", 2)
    assert snapshot(v3.root) == whole
    assert [int(one["time"][:4]) != time.gmtime().tm_year for one in world.repairs()] == [True, True]


def test_a_real_reinstall_is_not_fought(world):
    root = bmad.real(bmad.V6, world.project)
    daemon = driven.start(world)
    persona = root / ".claude/skills/bmad-agent-pm/SKILL.md"
    whole, was = content(persona), persona.stat().st_ctime_ns
    subprocess.run(bmad.installer(bmad.V6, root), stdin=subprocess.DEVNULL, capture_output=True, check=True)
    assert persona.stat().st_ctime_ns != was
    persona.write_bytes(b"")
    daemon.clock.let_pass(driven.A_MOMENT)
    wait_for(lambda: content(persona) == whole)
    daemon.stop()
    # On a starved machine the installer may pause for so long that one of its 220 deletions looks isolated.
    assert len([one for one in world.repairs() if one["path"] != str(persona)]) <= 3
    assert codes(world.json("diagnose")) == []


def test_huge_deep_and_explosive_files_under_a_memory_cap(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "*.*"\nrole = "state"\n')
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    hostile = {"deep.json": "[" * 10**6, "deep.yaml": "[" * 10**6, "deep.json5": "[" * 10**6, "bomb.yaml": bomb}
    hostile["deep.toml"] = "a = " + "[" * 10**6
    for name, text in hostile.items():
        write(world.project / name, text)
    os.truncate(write(world.project / "huge.json", ""), 2**36)
    (world.project / "endless.json").symlink_to("/dev/zero")
    ordinary = write(world.project / "ordinary.json", "[1]")
    capped = [need_program("prlimit"), f"--data={400 * 2**20}", HEALTHD]
    daemon = world.daemon(program=capped)
    ordinary.write_text("")
    wait_for(lambda: content(ordinary) == b"[1]")
    result = world.spawn(*capped[1:], "recover", "--yes", "--json", program=capped[0])
    assert (result.json["actions"], codes(result.json, "unknown")) == ([], ["state.unchecked"] * 6)
    assert daemon.stop() == 0
