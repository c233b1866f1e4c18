"""The store's moves lose nothing: not in a crash, and not beside other writers."""

import contextlib
import itertools
import os
import signal
import sqlite3
import sys
import threading
from pathlib import Path

import pytest

from fallbacks import durable
from healthd.store import Store, StoreError, database, failover, moving
from healthd.system import clock
from healthd.system.locks import is_held
from tests.support.driven import A_MOMENT
from tests.support.mounts import tmpfs
from tests.support.world import wait_for, write

SCOPE = Path("/work")
_NO_STEPS = ("<", "_copy_rows", "_backups_beside", "_writers_kept_out")


@pytest.fixture(autouse=True)
def spare_in_memory(world):
    """These tests move the store hundreds of times, and would spend most of their time in `fsync`."""
    with tmpfs(world.home / ".cache") if os.geteuid() == 0 else contextlib.nullcontext():
        yield


def killed_at(step, work):
    """Run `work` in a child that dies before this line of those that it runs in `moving`. Whether it did."""
    pid = os.fork()
    if pid == 0:
        steps = itertools.count()

        def trace(frame, event, _):
            if frame.f_code.co_filename != moving.__file__ or frame.f_code.co_name.startswith(_NO_STEPS):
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


def interrupted_at(step, work, interruption, modules=(database, failover)):
    """Run `work`, and `interruption` before this line of those that it runs in `modules`. Whether it got there."""
    steps = itertools.count()

    def trace(frame, event, _):
        if frame.f_code.co_filename not in [module.__file__ for module in modules]:
            return None
        if event == "line" and next(steps) == step:
            interruption()
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return next(steps) > step


def is_locked(file):
    """Whether a writer would have to wait."""
    if not file.exists():
        return False
    with contextlib.closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as connection:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def is_home(store):
    """Once it is time to try the way home again."""
    clock.advance(A_MOMENT)
    return store.db.writable_home() == store.home


def move(disk, other, *, away):
    if away:
        # Too little room to stay, but enough for a write that is under way.
        disk.fill(leave=100 * 2**10)
    else:
        disk.heal()
    assert is_home(other) != away


@pytest.mark.parametrize("away", [True, False], ids=["leaving", "returning"])
@pytest.mark.parametrize("has_followed", [True, False], ids=["up to date", "one move behind"])
def test_a_write_lands_in_the_store_whenever_another_process_moves_it(world, away, has_followed):
    with tmpfs(world.state, size="1m") as disk:
        writer, other = Store(), Store()
        other.notes.put(SCOPE, "topic", "earlier", True)

        def move_unless_it_must_wait():
            if not is_locked(other.db.path) and not is_held(world.state / "locks" / "move"):
                move(disk, other, away=away)

        for step in itertools.count():
            move(disk, other, away=away)
            writer.db.refresh()
            move(disk, other, away=not away)
            if has_followed:
                writer.db.refresh()

            def put(step=step):
                writer.notes.put(SCOPE, "topic", "step", step)

            was_interrupted = interrupted_at(step, put, move_unless_it_must_wait)
            assert writer.notes.get(SCOPE, "topic", "earlier"), step
            assert Store().notes.on(SCOPE, "topic") == {"earlier": True, "step": step}
            if not was_interrupted:
                break
    assert step > 20


def test_a_process_that_starts_while_the_store_goes_home_sees_all_of_it(world):
    with tmpfs(world.state, size="1m") as disk:
        other, started = Store(), []
        other.notes.put(SCOPE, "topic", "earlier", True)
        for step in itertools.count():
            move(disk, other, away=True)
            was_interrupted = interrupted_at(
                step, lambda: started.append(Store()), lambda: move(disk, other, away=False)
            )
            assert started.pop().notes.get(SCOPE, "topic", "earlier"), step
            if not was_interrupted:
                break
    assert step > 20


def test_the_way_home_is_tried_only_every_two_seconds(world):
    with tmpfs(world.state) as disk, clock.stopped():
        store = Store()
        move(disk, store, away=True)
        move(disk, store, away=False)
        disk.fill()
        assert store.db.writable_home() != store.home
        disk.heal()
        clock.advance(1.9)
        assert store.db.writable_home() != store.home
        clock.advance(0.2)
        assert store.db.writable_home() == store.home


def test_nobody_writes_at_home_between_the_copy_and_its_taking_over(world, monkeypatch):
    seen = []
    monkeypatch.setattr(moving, "sync_folder", lambda _: seen.append(is_locked(world.state / "store.db")))
    with tmpfs(world.state) as disk:
        move(disk, Store(), away=True)
    assert seen == [True]


def test_a_spare_store_that_a_crash_left_after_its_return_stops_no_write_on_a_disk_that_is_full_again(world):
    with tmpfs(world.state) as disk:
        store = Store()
        move(disk, store, away=True)
        store.notes.put(SCOPE, "topic", "earlier", True)
        disk.heal()
        with contextlib.closing(sqlite3.connect(store.db.path, isolation_level=None)) as spare:
            moving.copy_back(spare, world.state / "store.db")
        disk.fill()
        store.notes.put(SCOPE, "topic", "later", True)
        assert Store().notes.on(SCOPE, "topic") == {"earlier": True, "later": True}


def test_a_corrupt_spare_store_costs_only_what_was_written_there(world):
    with tmpfs(world.state) as disk:
        store = Store()
        store.notes.put(SCOPE, "topic", "at home", True)
        move(disk, store, away=True)
        store.db.close()
        store.db.path.write_bytes(b"not a database" * 100)
        store = Store()
        store.notes.put(SCOPE, "topic", "later", True)
        assert store.notes.on(SCOPE, "topic") == {"at home": True, "later": True}
        assert len(store.db.set_aside_files()) == 1


def test_a_backup_that_is_being_written_while_the_store_goes_home_stays_whole(world):
    with tmpfs(world.state, size="1m") as disk:
        store, other = Store(), Store()
        for step in itertools.count():
            move(disk, other, away=True)
            backup = store.backups.name_for(SCOPE)
            # Else the move would remove the folder, and the write would fail safely.
            write(backup.with_name(".left-by-a-crash.tmp"), "")

            def keep(backup=backup):
                store.backups.keep(backup, b"old bytes")

            was_interrupted = interrupted_at(step, keep, lambda: move(disk, other, away=False), [durable])
            assert store.backups.find(str(backup)).read_bytes() == b"old bytes", step
            if not was_interrupted:
                break
    assert step > 20


@pytest.mark.parametrize("name", ["50%25 done?mode=ro#é", os.fsdecode(b"caf\xe9")])
def test_the_store_opens_in_a_folder_of_any_name(world, name):
    Store(world.state / name).notes.put(SCOPE, "topic", "kept", True)
    assert Store(world.state / name).notes.get(SCOPE, "topic", "kept")
    assert (world.state / name / "store.db").stat().st_size > 0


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
            for change, goes_home in [(disk.fill, False), (disk.heal, True)] * 8:
                change()
                wait_for(lambda goes_home=goes_home: is_home(store) == goes_home)
                wait_for(lambda enough=len(written) + 3: len(written) > enough)  # noqa: B008
        finally:
            done.set()
            for writer in writers:
                writer.join()
        assert set(written) <= store.notes.on(SCOPE, "topic").keys()
