"""A store that was written in two places: both histories stay whole, and within the user's reach."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

from healthd.model.file_state import FileState, Kind
from healthd.store import Store
from healthd.system import clock
from healthd.system.folders import make_spares, spares_of_own
from tests.support.driven import A_MOMENT
from tests.support.mounts import tmpfs
from tests.support.unprivileged import Unprivileged
from tests.support.world import REPOSITORY, codes, content, write

SCOPE, PATH = Path("/work"), Path("/work/app.json")


def keep(store, data):
    store.versions.add(SCOPE, PATH, FileState(Kind.FILE, data), None)


def kept(store, path=PATH):
    return [store.versions.read(version.sha) for version in store.versions.of(path)]


def test_a_store_left_to_root_keeps_what_both_sides_did(world, v3, monkeypatch):
    whole, damaged = content(v3.pm), bytes(len(content(v3.pm)))
    world.run("diagnose")
    user = Unprivileged(world)
    user.give_to_root(world.state / "store.db")
    (world.state / "store.db").chmod(0o644)
    v3.pm.write_bytes(damaged)
    assert codes(user.json("recover")) == ["store.relocated"]
    user.run("undo")
    undo, mine = user.json("history")["repairs"]
    v3.po.write_text("")
    world.run("recover", "--only", v3.po)

    user.hand_over()
    report = user.json("recover")
    [folder] = [one["path"] for one in report["findings"] if one["code"] == "store.split"]
    assert content(v3.pm) == damaged, "The undo still holds."
    assert [one["path"] for one in user.json("history")["repairs"]] == [str(v3.po)]

    shutil.rmtree(world.state / "backups")
    monkeypatch.setenv("HEALTHD_HOME", folder)
    assert [one["id"] for one in world.json("history")["repairs"]] == [undo["id"], mine["id"]]
    assert (world.run("undo", undo["id"]).status, content(v3.pm)) == (0, whole)


def test_a_split_that_the_release_left_opens_with_every_version_of_both_sides(world):
    shutil.copytree(REPOSITORY / "tests/release/stores/format-1/state", world.state)
    spare = shutil.copy(world.state / "store.db", next(make_spares(world.state)))
    for file, number in ((spare, 1), (world.state / "store.db", 2)):
        with contextlib.closing(sqlite3.connect(file)) as side, side:
            if file == spare:
                side.execute("CREATE TABLE parting (name TEXT PRIMARY KEY, value)")
                side.execute("INSERT INTO parting SELECT name, seq FROM sqlite_sequence UNION SELECT 'signature', '0'")
            # Each side goes back to another version, under the same new id.
            side.execute("CREATE TEMP TABLE old AS SELECT * FROM versions WHERE CAST(path AS TEXT) LIKE '%app.json'")
            side.execute("DELETE FROM old WHERE rowid != ?", (number,))
            side.execute("UPDATE old SET id = NULL")
            side.execute("INSERT INTO versions SELECT * FROM old")
            (path,) = side.execute("SELECT CAST(path AS TEXT) FROM old").fetchone()
    store = Store()
    assert store.db.writable_home() == world.state
    [folder] = store.db.split_folders()
    at_home, aside = kept(store, Path(path)), kept(Store(folder), Path(path))
    second, first = at_home[1:]
    assert None not in (first, second) and (at_home, aside) == ([second, second, first], [first, second, first])


def test_copies_in_memory_are_set_aside_if_a_command_wrote_first(world):
    for spare in spares_of_own(world.state):
        spare.path.mkdir(parents=True)
        spare.path.chmod(0o777)
    with tmpfs(world.state) as disk:
        daemons = Store()
        daemons.db.may_use_memory = True
        keep(daemons, b"before")
        disk.fill()
        keep(daemons, b"in memory")
        disk.heal()
        keep(Store(), b"by a command")
        daemons.db.refresh()
        [folder] = daemons.db.split_folders()
        assert (kept(daemons), kept(Store(folder))) == ([b"by a command", b"before"], [b"in memory", b"before"])


def test_a_state_directory_that_was_only_touched_or_was_lost_is_no_split(world):
    with tmpfs(world.state) as disk:
        store = Store()
        for number, meddle in enumerate([Path.touch, Path.unlink, lambda file: write(file, "")], 1):
            disk.fill()
            keep(store, b"%d" % number)
            meddle(world.state / "store.db")
            disk.heal()
            clock.advance(A_MOMENT)
            assert (store.db.writable_home(), store.db.split_folders(), len(kept(store))) == (world.state, [], number)


def test_after_a_split_no_repair_goes_back_behind_newer_work_and_safe_mode_gives_its_edit_back(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "a.json"\n\n[[files]]\npath = "b.json"\n')
    edited, broken = write(world.project / "a.json", '{"v": 1}'), write(world.project / "b.json", '{"k": 1}')
    world.run("diagnose")
    user = Unprivileged(world)
    (world.state / "store.db").chmod(0)
    edited.write_text('{"v": 2, "new": "work"}')
    assert codes(user.json("diagnose")) == ["store.relocated"]
    broken.write_text('{"k": 1, "mine": oops oops}')
    user.run("fallback")
    assert content(broken) == b'{"k": 1}'

    (world.state / "store.db").chmod(0o600)
    edited.write_text("")
    assert "store.split" in codes(user.json("recover"), "info")
    assert content(edited) == b'{"v": 2, "new": "work"}'
    user.run("fallback", "--off")
    assert content(broken) == b'{"k": 1, "mine": oops oops}'
