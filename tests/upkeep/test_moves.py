"""The store's moves lose nothing: not in a crash, and not beside other writers."""

import itertools
import os
import signal
import sys
import threading
from pathlib import Path

import pytest

from healthd.store import Store, StoreError, moving, roving
from tests.support.mounts import tmpfs
from tests.support.world import wait_for

SCOPE = Path("/work")


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(roving, "_RETRY_SECONDS", 0)


def killed_at(step, work):
    """Run `work` in a child that dies before this line of those that it runs in `moving`. Whether it did."""
    pid = os.fork()
    if pid == 0:
        steps = itertools.count()

        def trace(frame, event, _):
            if frame.f_code.co_filename != moving.__file__ or frame.f_code.co_name.startswith(("_", "<")):
                return None
            if event == "line" and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return trace

        try:
            sys.settrace(trace)
            work()
        finally:
            os._exit(0)
    return os.waitpid(pid, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_of_a_move_loses_nothing(world):
    with tmpfs(world.state) as disk:
        for step in itertools.count():
            store = Store()
            store.notes.put(SCOPE, "at home", str(step), step)
            store.db.close()
            disk.fill()
            died_leaving = killed_at(step, lambda: Store().db.refresh())
            store = Store()
            store.notes.put(SCOPE, "away", str(step), step)
            backup = store.backups.name_for(SCOPE)
            store.backups.keep(backup, b"old bytes")
            assert not backup.is_relative_to(world.state)
            store.db.close()
            disk.heal()
            died_returning = killed_at(step, lambda: Store().db.refresh())

            store = Store()
            assert store.db.writable_home() == world.state
            assert len(store.notes.on(SCOPE, "at home")) == len(store.notes.on(SCOPE, "away")) == step + 1
            assert store.backups.find(str(backup)).read_bytes() == b"old bytes"
            store.db.close()
            if not died_leaving and not died_returning:
                break
    assert step > 20


def test_no_write_that_succeeded_is_lost_while_the_store_goes_back_and_forth(world):
    written, done = [], threading.Event()

    def keep_writing(name):
        store = Store()
        for number in itertools.takewhile(lambda _: not done.wait(0.002), itertools.count()):
            try:
                store.notes.put(SCOPE, "topic", f"{name}{number}", number)
            except StoreError:
                continue
            written.append(f"{name}{number}")
        store.db.close()

    with tmpfs(world.state) as disk:
        writers = [threading.Thread(target=keep_writing, args=(name,)) for name in "abc"]
        store = Store()
        for writer in writers:
            writer.start()
        try:
            for change, is_home in [(disk.fill, False), (disk.heal, True)] * 8:
                change()
                wait_for(lambda is_home=is_home: (store.db.writable_home() == world.state) == is_home)
                wait_for(lambda enough=len(written) + 3: len(written) > enough)  # noqa: B008
        finally:
            done.set()
            for writer in writers:
                writer.join()
        assert set(written) <= store.notes.on(SCOPE, "topic").keys()
