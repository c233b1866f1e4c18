"""SQLite databases for tests, and programs that own them."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys

_OWNER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=float(sys.argv[4]))
for statement in filter(None, sys.argv[2].split(";")):
    database.execute(statement).fetchall()
print(flush=True)
while sys.argv[3]:
    database.executescript(sys.argv[3])
sys.stdin.read()
"""


def make(path, rows=200, mode="wal", text="thread"):
    path.parent.mkdir(parents=True, exist_ok=True)
    run(
        path,
        f"PRAGMA journal_mode = {mode}; CREATE TABLE threads (id INTEGER PRIMARY KEY, title); {adding(rows, text)}",
    )
    return path


def adding(rows, text="thread"):
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})"
    return f"{numbers} INSERT INTO threads (title) SELECT '{text} ' || i || hex(zeroblob(50)) FROM n WHERE {rows}"


def run(path, script):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {script}")


def ask(path, query="SELECT count(*) FROM threads"):
    """As its owner would find it. It is asked of a copy, so that the files stay as they are."""
    folder = os.path.join(os.environ["TMPDIR"], os.urandom(4).hex())
    os.mkdir(folder)
    for suffix in ("", "-wal", "-journal"):
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(f"{path}{suffix}", f"{folder}/copy{suffix}")
    with contextlib.closing(sqlite3.connect(f"{folder}/copy")) as database:
        return database.execute(query).fetchone()[0]


def owner(world, path, first="SELECT count(*) FROM threads", for_ever="", patience=10):
    """A process that has run `first`, and keeps the database open."""
    command = [sys.executable, "-IS", "-c", _OWNER, path, first, for_ever, patience]
    process = world.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def crash(process):
    process.kill()
    process.communicate()


def overwrite(path, at, data):
    with open(path, "r+b") as file:
        file.seek(at)
        file.write(data)


def files_of(path):
    """The bytes and the time of the database and of each file beside it."""
    return {one.name: (one.read_bytes(), one.stat().st_mtime_ns) for one in path.parent.iterdir() if one.is_file()}


def bytes_of(path):
    return {name: data for name, (data, _) in files_of(path).items()}
