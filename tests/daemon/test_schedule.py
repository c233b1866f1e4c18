"""Every periodic job runs on the schedule, the watchdog's ping too."""

import socket
import threading
import time

import pytest

from healthd.daemon.schedule import Schedule
from tests.support import driven


@pytest.fixture
def manager(world, monkeypatch):
    """systemd's end of the notification socket. It wants a ping every 30 ms."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(str(world.base / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", str(world.base / "notify"))
        monkeypatch.setenv("WATCHDOG_USEC", "90000")
        yield line


def is_pinged(manager, seconds):
    """From now on."""
    manager.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            manager.recv(100)
    manager.settimeout(seconds)
    try:
        while manager.recv(100) != b"WATCHDOG=1":
            pass
    except TimeoutError:
        return False
    return True


def test_the_watchdog_is_pinged_only_while_the_main_loop_lives(world, manager):
    clock = driven.start(world).clock
    assert is_pinged(manager, 20)
    with clock.main_loop_hanging():
        assert not is_pinged(manager, 0.3)
    assert is_pinged(manager, 20)


def test_an_interval_that_is_set_again_keeps_its_time_and_takes_the_new_work():
    schedule, old, new = Schedule(), threading.Event(), threading.Event()
    schedule.set("owner", {1000: old.set, 900: old.set})
    schedule.bring_forward(600)
    schedule.set("owner", {1000: new.set})
    schedule.bring_forward(600)
    assert new.wait(20) and not old.is_set()


def test_a_jump_back_of_the_wall_clock_delays_no_job(monkeypatch):
    schedule, ran, now = Schedule(), threading.Event(), time.time
    schedule.set("owner", {1000: ran.set})
    schedule.follow_clock()
    assert not ran.is_set()
    # The scheduler's own clock stays, so a job that is moved by as much falls due.
    monkeypatch.setattr(time, "time", lambda: now() - 1001)
    schedule.follow_clock()
    assert ran.wait(20)
