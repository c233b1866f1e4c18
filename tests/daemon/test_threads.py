"""The daemon's threads are bounded, and no shortage of them stops a repair."""

import json
import resource
import socket
import threading

import psutil
import pytest

from healthd.app.guard import Guard
from healthd.checks import Check
from healthd.daemon import debounced_worker
from healthd.system.events.observer import ObserverSource
from healthd.system.events.watches import Watches
from tests.support.needs import need_program
from tests.support.unprivileged import Unprivileged
from tests.support.world import HEALTHD, content, wait_for, write


def heals(path):
    whole = content(path)
    path.write_bytes(b"\0" * len(whole))
    return wait_for(lambda: content(path) == whole, f"the repair of {path}")


@pytest.fixture
def hang():
    """Work that hangs until the test ends."""
    end = threading.Event()
    yield end.wait
    end.set()


def test_200_workspaces_whose_memory_servers_hang_are_repaired_in_a_gigabyte(world):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        configs = [
            write(
                world.base / f"w{number}/.mcp.json",
                json.dumps({"mcpServers": {"memory": {"type": "http", "url": f"{url}/{number}"}}}),
            )
            for number in range(200)
        ]
        limited = ("sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", HEALTHD)
        daemon = world.daemon(*(config.parent for config in configs), program=limited)
        silent.settimeout(60)
        with silent.accept()[0]:
            assert all(map(heals, configs[::66]))
            assert psutil.Process(daemon.process.pid).num_threads() < 150
        assert "refused a thread" not in daemon.log and "failed" not in daemon.log


def test_repairs_go_on_while_no_thread_can_start_and_all_else_resumes_after(world, v3):
    user = Unprivileged(world)
    daemon = user.daemon()

    def allow(tasks):
        command = [*user.prefix, need_program("prlimit"), "--pid", daemon.process.pid, f"--nproc={tasks}:"]
        assert world.start(command).wait() == 0

    allow(1)
    assert heals(v3.pm)
    daemon.wait_for_log("refused a thread")
    assert "Notice:" not in daemon.log
    usual = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    allow("unlimited" if usual == resource.RLIM_INFINITY else usual)
    daemon.wait_for_log("was repaired")
    assert heals(v3.po)


def test_a_pool_runs_no_more_at_once_than_it_is_wide():
    pool, inside, seen = debounced_worker.Pool(width=1, patience=600, most=5), [], []

    def work():
        inside.append(None)
        threading.Event().wait(0.001)
        seen.append(len(inside))
        inside.pop()

    for _ in range(50):
        debounced_worker.DebouncedWorker(work, pool).due_in(0)
    wait_for(lambda: len(seen) == 50)
    assert seen == [1] * 50


def test_work_that_hangs_is_passed_over_up_to_a_bound_and_holds_up_no_other_pool(hang):
    slow, quick = (
        debounced_worker.Pool(width=1, patience=0.001, most=3),
        debounced_worker.Pool(width=1, patience=600, most=1),
    )
    began, done = [], threading.Event()
    for _ in range(10):
        debounced_worker.DebouncedWorker(lambda: began.append(None) or hang(), slow).due_in(0)
    wait_for(lambda: len(began) == 3)
    waiting = debounced_worker.DebouncedWorker(done.set, slow)
    waiting.due_in(0)
    assert not done.wait(0.05)
    waiting.due_in(0, quick)
    assert done.wait(20)
    assert len(began) == 3


def test_a_worker_that_is_due_in_two_pools_never_runs_twice_at_once():
    one, other = (debounced_worker.Pool(width=2, patience=0, most=2) for _ in range(2))
    running, overlaps = threading.Lock(), []

    def work():
        overlaps.append(running.locked())
        with running:
            if len(overlaps) < 20:
                both.due_in(0, one)
                both.due_in(0, other)
                threading.Event().wait(0.001)

    both = debounced_worker.DebouncedWorker(work, one)
    both.due_in(0)
    wait_for(lambda: len(overlaps) == 20)
    assert not any(overlaps)


def test_a_slow_check_that_hangs_everywhere_is_not_started_everywhere(world, hang):
    began, store = [], world.store()

    def run(scope):
        began.append(scope)
        hang()
        return ()

    check = Check("stuck", "disk", "It hangs.", run, timeout=0.01, slow=True)
    for _ in range(20):
        runner = Guard(store, world.project).runner
        runner.survey()
        runner.run([check])
        assert runner.has_run(check)
    wait_for(lambda: len(began) >= 8)
    assert len(began) == 8


def test_the_portable_watchers_threads_go_with_their_watches(world):
    folders = [str(write(world.project / f"{number}/file", "").parent) for number in range(20)]
    source, seen = ObserverSource(), []
    before = set(threading.enumerate())
    try:
        first, second = Watches(source, lambda *_: None), Watches(source, lambda path, _: seen.append(path))
        first.cover(folders)
        second.cover(folders[:1])
        first.cover(())
        file = write(world.project / "0/new", "")
        wait_for(lambda: str(file) in seen, "an event for the party that is left")
        second.cover(())
        # The portable observer on Linux starts two threads for all, at the first watch.
        wait_for(lambda: len(set(threading.enumerate()) - before) <= 2, "the threads to end", 5)
    finally:
        source.stop()
