import threading
import time

from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.system import clock


def test_a_stopped_clock_moves_only_when_it_is_advanced():
    with clock.stopped():
        began, wall = clock.now(), clock.wall() - time.time()
        assert clock.now() == began
        clock.advance(30)
        assert (round(clock.now() - began, 6), round(clock.wall() - time.time() - wall)) == (30, 30)
    assert clock.now() > began + 30


def test_a_sleeper_wakes_when_the_clock_reaches_its_moment():
    ran = threading.Event()
    with clock.stopped():
        DebouncedWorker(ran.set).due_in(3600)
        clock.advance(3599.999)
        assert not ran.wait(0.02)
        clock.advance(0.002)
        assert ran.wait(20)
