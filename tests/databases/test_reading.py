"""What the child finds in a database, called here in the test's own process. Owners are real processes."""

import os
import random
import sqlite3
from pathlib import Path

import pytest

from healthd.databases import inspection
from healthd.databases.reading import Reader
from healthd.databases.records import Job, Record
from tests.support.databases import adding, ask, crash, files_of, make, overwrite, owner, run


def inspect(path, record=None, **facts):
    return inspection.inspect_all([Job(str(path), str(path), 1, record or Record(), **facts)])[0]


@pytest.fixture
def path(world):
    return world.home / "caf\u00e9 #1 100%?" / "a.sqlite"


@pytest.mark.parametrize("state", ["closed", "open", "crashed", "crashed, no index", "hot journal", "in a transaction"])
def test_all_that_was_committed_is_read_and_no_file_changes(world, path, state):
    has_journal = state in ("hot journal", "in a transaction")
    make(path, 500 if has_journal or state == "closed" else 200, "delete" if has_journal else "wal")
    if state != "closed":
        spills = "PRAGMA cache_size = 1;" * (state == "hot journal")
        process = owner(world, path, f"{spills} BEGIN; UPDATE threads SET id = -id" if has_journal else adding(300))
    if state.startswith(("crashed", "hot")):
        crash(process)
    if state == "crashed, no index":
        os.unlink(f"{path}-shm")
    before = files_of(path), path.parent.stat().st_mtime_ns
    reader = Reader(str(path), 2**20, 5)
    assert reader.read(lambda copy: copy.execute("SELECT count(*), min(id) FROM threads").fetchone()) == (500, 1)
    assert reader.has_log == (state not in ("closed", "in a transaction"))
    assert (files_of(path), path.parent.stat().st_mtime_ns) == before
    assert os.listdir(os.environ["TMPDIR"]) == []


@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        (lambda path: overwrite(path, 0, b"not a database"), "has no SQLite header"),
        (lambda path: overwrite(path, 16, b"\3\3"), "fails SQLite's integrity check"),
        (lambda path: path.write_bytes(bytes(path.stat().st_size)), "is zeroed at its start"),
        (lambda path: os.truncate(path, 8192), "is cut short"),
        (lambda path: os.truncate(path, path.stat().st_size - 1), "is cut short"),
        (lambda path: os.truncate(path, 10), "is cut short"),
        (lambda path: os.truncate(path, 0), "is 0 bytes long"),
        (lambda path: overwrite(path, 3 * 4096, bytes(4096)), "fails SQLite's integrity check"),
        (lambda path: overwrite(path, 100, random.Random(1).randbytes(3996)), "fails SQLite's integrity check"),
    ],
)
@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_damage(path, harm, fault, mode):
    harm(make(path, mode=mode))
    before = files_of(path)
    assert (inspect(path).fault, files_of(path)) == (fault, before)


def test_a_log_beside_an_empty_file_stays(world, path):
    crash(owner(world, make(path), adding(1)))
    os.truncate(path, 0)
    before = files_of(path)
    assert (inspect(path).fault, files_of(path)) == ("is 0 bytes long", before)


def test_a_locked_one_is_not_damaged_and_is_tried_again(world, path):
    owner(world, make(path, mode="delete"), "BEGIN EXCLUSIVE")
    assert inspect(path)[:3] == (0, "", "another program keeps it locked")


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_copy_is_of_one_instant_under_a_writer_that_never_rests(world, path, mode):
    run(make(path, 3000, mode), "CREATE TABLE total (n); INSERT INTO total VALUES (3000)")
    step = f"BEGIN IMMEDIATE; {adding(1)}; UPDATE total SET n = n + 1; COMMIT"
    writer = owner(world, path, "PRAGMA synchronous = OFF", step, patience=0 if mode == "wal" else 10)
    query = "SELECT count(*) - (SELECT n FROM total), (SELECT * FROM pragma_quick_check) FROM threads"
    for _ in range(3):
        assert Reader(str(path), 2**26, 5).read(lambda copy: copy.execute(query).fetchone()) == (0, "ok")
    assert writer.poll() is None


def test_a_large_one_is_checked_in_place_and_given_up_in_time(path, monkeypatch):
    make(path, 5000)
    monkeypatch.setattr(inspection, "_IN_MEMORY_BYTES", 0)
    assert inspect(path).seen.rows == 5000
    monkeypatch.setattr(inspection, "_SECONDS_FOR_ONE", 0)
    record = inspect(path)
    assert (record.fault, "too large" in record.doubt) == ("", True)


def test_what_only_its_owner_knows_is_no_damage(path):
    make(path)
    database = sqlite3.connect(path)
    database.create_function("own", 1, len, deterministic=True)
    database.create_collation("backwards", lambda a, b: (a < b) - (a > b))
    database.executescript("""
        CREATE TABLE t (a TEXT PRIMARY KEY COLLATE backwards CHECK (own(a)), b AS (own(a)) NOT NULL) WITHOUT ROWID;
        CREATE INDEX i ON threads (own(title)); INSERT INTO t VALUES ('a'), ('b'); PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master VALUES ('table', 'v', 'v', 0, 'CREATE VIRTUAL TABLE v USING vec0(e float[4])')""")
    database.close()
    assert inspect(path)[1:3] == ("", "")
    run(path, "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = sql || ' NEWLY' WHERE name = 'i'")
    assert inspect(path).fault
    overwrite(path, 96, (3_999_000).to_bytes(4))
    record = inspect(path)
    assert (record.fault, "later SQLite" in record.doubt) == ("", True)


def anew(path, rows, text="other"):
    path.unlink()
    make(path, rows, text=text)


def copied_over(path):
    run(path, f"DELETE FROM threads WHERE id % 3 = 0; VACUUM INTO '{path}.new'")
    Path(f"{path}.new").replace(path)


@pytest.mark.parametrize(
    ("change", "is_replaced"),
    [
        (lambda path: anew(path, 0), True),
        (lambda path: anew(path, 900), True),
        (lambda path: path.write_bytes(make(path.with_name("new"), 0).read_bytes()), True),
        (lambda path: run(path, "DELETE FROM threads WHERE id < 190"), False),
        (lambda path: run(path, "DELETE FROM threads"), False),
        (lambda path: run(path, "DELETE FROM threads; VACUUM"), False),
        (lambda path: run(path, "ALTER TABLE threads RENAME TO topics"), False),
        (copied_over, False),
    ],
)
def test_a_new_database_is_told_from_deleted_rows(path, change, is_replaced):
    record = inspect(make(path))
    change(path)
    assert bool(inspect(path, record).full) == is_replaced


def test_one_that_its_owner_began_anew_and_partly_filled_again(path):
    birth = "SELECT at FROM migrations"
    run(make(path), "CREATE TABLE migrations AS SELECT 1 AS at; CREATE TABLE pins AS SELECT 7 AS thread")
    record = inspect(path, birth=birth)
    old = path.rename(path.with_name("set aside"))
    run(make(path), "CREATE TABLE migrations AS SELECT 2 AS at; CREATE TABLE pins (thread)")
    record = inspect(path, record, birth=birth)
    assert record.full.rows == 201
    old.replace(path)
    assert (inspect(path, record, birth=birth).full, ask(path)) == (None, 200)
