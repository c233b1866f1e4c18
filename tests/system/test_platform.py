"""Both back ends give the same answers, and the right one is chosen."""

import fcntl
import os
import sys

import pytest

from healthd.system import portable
from healthd.system.events.observer import ObserverSource
from healthd.system.events.watches import Watches
from healthd.system.linux import Linux
from healthd.system.platform import PLATFORM
from healthd.system.portable import Portable
from tests.support.world import wait_for, write

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
both = pytest.mark.parametrize(
    "platform", [pytest.param(Linux(), marks=linux_only), Portable()], ids=["linux", "portable"]
)
NAME_IT = "from healthd.system.platform import PLATFORM; print(type(PLATFORM).__name__)"


@linux_only
@pytest.mark.parametrize(("forced", "name"), [("", "Linux"), ("1", "Portable")])
def test_the_portable_back_end_can_be_forced(world, monkeypatch, forced, name):
    monkeypatch.setenv("HEALTHD_PORTABLE", forced)
    assert world.spawn("-c", NAME_IT, program=sys.executable).out == f"{name}\n"


def test_what_a_test_starts_has_the_back_end_of_the_run(world):
    assert world.spawn("-c", NAME_IT, program=sys.executable).out == f"{type(PLATFORM).__name__}\n"


@both
def test_a_writer_and_the_holder_of_a_lock_are_seen(world, platform):
    file = write(world.project / "file", "")
    assert not platform.is_in_use(file)
    with file.open("ab"):
        assert (platform.is_open_for_writing(file), platform.is_in_use(file)) == (True, True)
    with file.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        holder = world.start(["sleep", "60"], stdin=held)
    assert platform.is_in_use(file)
    holder.kill()
    holder.wait()
    assert not platform.is_in_use(file)


@both
def test_processes_and_mounts_are_listed(world, platform):
    process = world.start(["sleep", "60"])
    wait_for(lambda: dict(platform.command_lines())[process.pid] == ["sleep", "60"])
    assert "/" in dict(platform.mounts())


@linux_only
@pytest.mark.parametrize("change", ["gone", "other arguments"])
def test_events_still_come_when_watchdogs_inotify_layer_has_changed(world, monkeypatch, caplog, change):
    from watchdog.observers import inotify_c

    with monkeypatch.context() as changed:
        if change == "gone":
            changed.delitem(sys.modules, "healthd.system.events.inotify", raising=False)
            changed.delattr(inotify_c, "InotifyFD")
        else:
            changed.setattr(inotify_c.InotifyFD, "add_callback", lambda self, request: None)
        source, seen = Linux().event_source(), []
    try:
        Watches(source, lambda path, _: seen.append(path)).cover([str(world.project)])
        file = write(world.project / "new", "")
        wait_for(lambda: str(file) in seen)
    finally:
        source.stop()
    assert isinstance(source, ObserverSource)
    assert "inotify layer has changed" in caplog.text


@pytest.mark.parametrize(("arguments", "status"), [(["diagnose"], 3), (["--help"], 3), (["hook", "claude"], 0)])
def test_windows_is_told_in_one_line_that_wsl_is_supported(world, arguments, status):
    script = "import sys; sys.platform = 'win32'; sys.modules.update(fcntl=None, pwd=None, resource=None)\n"
    script += "from healthd.__main__ import main; main()"
    result = world.spawn("-c", script, *arguments, program=sys.executable)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert "not support Windows" in result.err
    assert "WSL" in result.err
    assert not os.path.exists(world.state)


def test_on_the_portable_back_end_a_reader_that_is_soon_done_holds_nothing(world, monkeypatch):
    monkeypatch.setattr(portable, "_READING_SECONDS", 60)
    file = write(world.project / "file", "")
    with file.open("rb") as read:
        world.start(["sleep", "0.2"], stdin=read)
    assert not Portable().is_in_use(file)


REBUILD_A_TABLE = """
import psutil
from healthd.system.linux import Linux

Linux().keep_heap_small()
before, kept = psutil.Process().memory_info().rss, []
for _ in range(5):
    table = b"x" * 2**23
    kept.append(b"x" * 2**16)
del table
print((psutil.Process().memory_info().rss - before) // 2**20)
"""


@linux_only
def test_large_blocks_go_back_to_the_system(world):
    assert int(world.spawn("-c", REBUILD_A_TABLE, program=sys.executable).out) < 4
