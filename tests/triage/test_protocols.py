import contextlib
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from healthd.app import attempt
from healthd.app.session import Session
from healthd.triage.protocols import editing, wren
from tests.support.world import write

ERROR = "ModuleNotFoundError: No module named 'yamlx'"
FAILURES, LOG = ".goodvibes/memory/failures.json", ".goodvibes/logs/errors.md"
STATE = ".openclaw/skill-state/agent-self-recovery/state.yaml"
SHAPES = [
    {"id": "fail_1", "date": "2026-03-02T09:15:00Z", "error": ERROR, "resolution": "RESOLVED - a", "own": [1]},
    {"date": "2026-03-02", "approach": f"Bash failed: {ERROR}", "reason": "often", "suggestion": "b"},
    {"timestamp": "2026-03-02T09:15:00Z", "tool": "x", "error": ERROR, "error_type": "Error"},
    {"id": "d", "error_message": ERROR, "resolved": True, "resolution": "d"},
    {"tool": "x", "error": ERROR, "workaround": "e"},
    {"error": ERROR, "resolution": "UNRESOLVED - f"},
    {"error": ERROR.replace("yamlx", "tomlx"), "resolution": "g"},
    "stray",
]


def record(world, strategy="install it", outcome="passed"):
    return world.json("attempt", "record", "--error", ERROR, "--strategy", strategy, "--outcome", outcome)


def known(world):
    return [one["resolution"] for one in world.json("triage", input=ERROR)["known"]]


@pytest.mark.parametrize("document", [SHAPES, {"failures": SHAPES}, {"failures": SHAPES, "version": 2}])
def test_every_shape_is_read_and_kept(world, document):
    path = write(world.project / FAILURES, json.dumps(document, indent=2))
    assert sorted(known(world)) == ["a", "b", "d", "e"]
    record(world)
    after = json.loads(path.read_text())
    *old, new = after["failures"] if "version" in document else after
    assert (old, new["resolution"]) == (SHAPES, "RESOLVED - install it")
    assert known(world)[0] == "install it"


def test_a_broken_file_is_left_alone_and_gets_the_entry_once_restored(world, monkeypatch):
    monkeypatch.setattr(editing, "_PATIENCE_SECONDS", 0)
    path = write(world.project / FAILURES, json.dumps(SHAPES, indent=2))
    world.run("diagnose")
    half = write(path, path.read_bytes()[:100]).read_bytes()
    assert "was not updated" in " ".join(record(world)["notes"])
    assert path.read_bytes() == half
    world.run("recover")
    known(world)
    assert len(json.loads(path.read_text())) == len(SHAPES) + 1


def test_an_error_with_no_outcome_is_filed_after_a_day(world, monkeypatch):
    path = write(world.project / FAILURES, "[]")
    known(world)
    tomorrow = time.time() + 90_000
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    world.json("triage", input="error: another")
    assert [(one["error"], one["resolution"][:10]) for one in json.loads(path.read_text())] == [(ERROR, "UNRESOLVED")]


@pytest.mark.parametrize(("space", "end"), [("\xa0", "\n"), (" ", "\r")])
def test_a_log_as_people_save_it(world, space, end):
    write(world.project / LOG, f"\ufeff##{space}2026-03-02{end}**Error**: {ERROR}{end}**Resolution**: a{end}---{end}")
    assert known(world) == ["a"]


def test_writers_at_once_lose_nothing(world):
    path = write(world.project / FAILURES, "[]")
    sessions = {name: Session(world.project) for name in "abcdef"}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: attempt.record(sessions[n], n, "passed", error=f"KeyError: '{n}'"), sessions))
    entries = json.loads(path.read_text())
    assert len(entries) == len({entry["id"] for entry in entries}) == 6


@pytest.mark.parametrize(
    ("heading", "is_first"), [("[2026-03-02 09:15] BUILD_ERROR: x", False), ("2026-03-02 09:15 - BUILD_ERROR", True)]
)
def test_the_log_keeps_its_layout(world, heading, is_first):
    old = f"## {heading}\r\n**Error**: {ERROR}\r\n**Resolution**: café\r\n---\r\n".encode()
    path = write(world.project / LOG, b"# Errors\r\n\r\n" + old)
    assert known(world) == ["café"]
    record(world)
    data = path.read_bytes()
    assert (data.index(b"install it") < data.index(old)) == is_first
    assert data.startswith(b"# Errors") and data.count(b"\n") == data.count(b"\r\n")


@pytest.mark.parametrize(
    ("text", "signature"),
    [
        (ERROR, "f6b5e5b8f6c4d6b6"),
        ("AttributeError: module 'kiln' has no attribute 'fire'", "d1fc31885f6f7e8b"),
        ("ENOENT: open '/srv/app/a.toml'", "a660f6837d142981"),
        ("no room left", "f0b9f03beff5d499"),
    ],
)
def test_wrens_hash(text, signature):
    assert wren.key_of(text)["signature"] == signature


def test_wrens_solution_is_tried_first_and_moves_on(world):
    stored = {"error_type": "import_missing", "best_strategy": "pip", "strategy_index": 3, "times_used": 2, "own": 1}
    path = write(world.project / ".wren/error_solutions.json", json.dumps({"f6b5e5b8f6c4d6b6": stored}))
    assert known(world) == ["pip"]
    record(world, "pip", "failed")
    assert json.loads(path.read_text()) == {"f6b5e5b8f6c4d6b6": {**stored, "strategy_index": 0}}
    record(world, "uv")
    after = json.loads(path.read_text())["f6b5e5b8f6c4d6b6"]
    assert (after["best_strategy"], after["times_used"], after["own"]) == ("uv", 3, 1)


@pytest.mark.parametrize("rest", ["", "status: none # mine\nwhat_tried:\n  - old\n# too\nown: 1\nwhat_trying:\n"])
def test_openclaws_state_keeps_comments_and_keys(world, rest):
    path = write(world.home / STATE, f"# State\n{rest}")
    record(world, "a: 'b'", "failed")
    assert yaml.safe_load(path.read_text())["status"] == "recovering"
    record(world)
    state = yaml.safe_load(path.read_text())
    assert (state["status"], state["attempts"], state["what_tried"]) == ("recovered", 2, ["a: 'b'", "install it"])
    assert (path.read_text().count("#"), state.get("own")) == ((3, 1) if rest else (1, None))


def test_hives_tasks(world):
    path = write(world.home / ".hive/colonies/a b/data/progress.db", b"")
    assert world.json("attempt", "reclaim")["error"]["code"] == "not_a_task_queue"
    old, now = time.gmtime(time.time() - 1000), time.gmtime()
    rows = [
        ("stale", 0, time.strftime("%Y-%m-%dT%H:%M:%S+00:00", old)),
        ("spent", 3, time.strftime("%Y-%m-%d %H:%M:%S", old)),
        ("live", 0, time.strftime("%Y-%m-%d %H:%M:%S", now)),
    ]
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(
            "CREATE TABLE tasks (id, retry_count, claimed_at, status DEFAULT 'claimed', max_retries DEFAULT 3,"
            " worker_id DEFAULT 'w', claim_token, started_at, completed_at, updated_at, last_error)"
        )
        db.executemany("INSERT INTO tasks (id, retry_count, claimed_at) VALUES (?, ?, ?)", rows)
        world.json("attempt", "reclaim")
        after = db.execute("SELECT status, retry_count, worker_id FROM tasks").fetchall()
        assert after == [("pending", 1, None), ("failed", 3, "w"), ("claimed", 0, "w")]
        world.json("attempt", "fail", "live", "--reason", "it's gone")
        assert db.execute("SELECT status, last_error FROM tasks").fetchall()[2] == ("failed", "it's gone")


@pytest.mark.parametrize("approach", ["Ran the exporter with the system Python", None])
@pytest.mark.parametrize("reason", [ERROR, f"The export stopped with {ERROR}, as the venv was not active"])
def test_an_entry_that_describes_its_error_in_reason_is_found(world, approach, reason):
    entries = [
        {"date": "2026-03-02", "approach": approach, "reason": reason, "suggestion": "activate the venv"},
        {"date": "2026-03-02", "approach": approach, "reason": reason.replace("yamlx", "tomlx"), "suggestion": "no"},
    ]
    write(world.project / FAILURES, json.dumps(entries))
    assert known(world) == ["activate the venv"]
