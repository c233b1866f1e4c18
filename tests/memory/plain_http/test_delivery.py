import itertools
import time

import pytest

from healthd.memory.replay import Replayer
from tests.support import driven
from tests.support.memory.plain import ADD, PROBE, SEARCH
from tests.support.memory.rig import found, memory_codes, memory_findings, queue_of, states
from tests.support.world import wait_for, write


def queue(world, notes, *texts):
    notes.stop()
    assert [world.json("memory", "add", text)["outcome"] for text in texts] == ["queued"] * len(texts)
    notes.start()


def hang_up(request):
    raise ConnectionAbortedError


@pytest.mark.parametrize("command", [("memory", "sync"), ("recover",), ("memory", "add", "three")])
def test_an_outage_loses_nothing_and_keeps_the_order(world, notes, describe, command):
    describe()
    assert world.json("memory", "add", "zero")["outcome"] == "stored"
    notes.stop()
    steps = [world.json("memory", "add", text)["steps"] for text in ("one", "two")]
    assert [step["source"] for step in steps[0]] == ["server", "reconnect", "reconnect", "queue"]
    assert memory_codes(world) == ["memory.backlog", "memory.unreachable"] and found(world, "o") == [
        "zero",
        "one",
        "two",
    ]
    notes.start()
    assert world.run(*command).status == 0
    assert notes.notes == ["zero", "one", "two", *command[2:]] and memory_codes(world) == []


def test_the_daemon_replays_but_not_in_safe_mode(world, notes, describe):
    describe()
    notes.stop()
    daemon = driven.start(world, world.project)
    daemon.wait_for_log("memory.unreachable")
    world.run("memory", "add", "one")
    notes.start()
    wait_for(lambda: notes.notes == ["one"], "the replay")
    world.run("fallback")
    assert world.json("memory", "add", "two")["outcome"] == "queued" and world.run("memory", "sync").status == 1
    assert "fallback --off" in memory_findings(world)["memory.backlog"]["advice"] and notes.notes == ["one"]
    world.run("fallback", "--off")
    wait_for(lambda: notes.notes == ["one", "two"], "the second replay")


@pytest.mark.parametrize("status", [400, 404, 405, 409, 413, 422, 501])
def test_a_rejected_write_is_held_and_blocks_nothing(world, notes, describe, status):
    describe()
    queue(world, notes, "one", "two")
    notes.on_next_posts((status, {"detail": "No."}))
    world.run("memory", "sync")
    ((state, reason),) = queue_of(world)
    assert (state, notes.notes) == ("held", ["two"]) and f"HTTP {status}" in reason
    assert world.run("memory", "queue", "retry").status == 0 and notes.notes == ["two", "one"]


@pytest.mark.parametrize("status", [401, 403, 408, 429, 500, 502, 503])
def test_a_passing_failure_keeps_the_line(world, notes, describe, status):
    describe()
    notes.on_next_posts(*[(status, b"")] * 6)
    assert [world.json("memory", "add", text)["outcome"] for text in ("one", "two")] == ["queued"] * 2
    assert world.run("memory", "sync").status == 0 and notes.notes == ["one", "two"] and not states(world)


def test_a_write_on_which_the_server_always_fails_is_held_after_an_hour(world, notes, describe, monkeypatch):
    describe()
    notes.override = lambda request: (500, b"") if "poison" in str([request.json, request.query]) else None
    for text in ("poison", "one", "two", "three"):
        world.run("memory", "add", text)
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    world.run("memory", "sync")
    assert states(world) == ["held"] and notes.notes == ["one", "two", "three"]


def test_retry_after_is_heeded_until_the_user_insists(world, notes, describe):
    describe()
    notes.on_next_posts((429, b"", {"Retry-After": 120}))
    world.run("memory", "add", "one")
    assert "left alone" in world.run("memory", "add", "two").out
    world.run("recover")
    assert len(notes.posts()) == 1
    assert world.run("memory", "sync").status == 0 and notes.notes == ["one", "two"]


@pytest.mark.parametrize(
    ("lines", "arrives", "stored", "left"),
    [
        (ADD + SEARCH, True, 1, []),
        (PROBE + ADD, True, 1, []),
        (ADD, True, 2, ["flagged"]),
        (ADD + SEARCH, False, 1, ["flagged"]),
    ],
)
def test_a_write_with_no_answer_is_looked_for_before_it_is_sent_again(
    world, notes, describe, lines, arrives, stored, left
):
    describe(lines)
    notes.on_next_posts(lambda request: hang_up(arrives and notes.answer(request)))
    assert world.json("memory", "add", "one")["outcome"] == "stored"
    assert (notes.notes, states(world)) == (["one"] * stored, left)


def test_a_hung_server_is_down_and_its_write_waits(world, notes, describe):
    describe(timeout=0.2)
    notes.override = lambda request: hang_up(notes.stopped.wait(20))
    assert world.json("memory", "add", "one")["outcome"] == "queued"
    assert "no answer within" in memory_findings(world)["memory.unreachable"]["message"]


@pytest.mark.parametrize("body", [b"", b"OK", b"\xff\x00", b"<p>Thanks</p>", "endless", "stalled"])
def test_a_2xx_is_success_whatever_its_body(world, notes, describe, body):
    describe()
    streams = {"endless": itertools.repeat(b"x" * 2**16), "stalled": (notes.stopped.wait(20) * b"x" for _ in "x")}
    notes.on_next_posts((200, streams.get(body, body)))
    assert world.json("memory", "add", "one")["outcome"] == "stored" and len(notes.posts()) == 1 and not states(world)


@pytest.mark.parametrize("body", [{"ok": False, "error": "Too short."}, b"Error: Too short.", b"false"])
def test_unless_it_reports_a_failure(world, notes, describe, body):
    describe()
    notes.on_next_posts((200, body))
    assert "refused it" in world.run("memory", "add", "one").err and states(world) == ["held"]


def test_a_text_that_comes_back_reports_nothing(world, notes, describe):
    describe()
    notes.on_next_posts(lambda request: (200, request.json["note"].encode()))
    assert world.json("memory", "add", "Error: disk full")["outcome"] == "stored" and not states(world)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_no_redirect_leads_to_another_origin(world, notes, other, describe, status):
    describe()
    notes.on_next_posts(away := (status, b"", {"Location": f"{other.url}/notes"}))
    assert world.run("memory", "add", "one").status != 0 and states(world) == ["held"]
    notes.override = lambda request: away
    assert "another address" in memory_findings(world)["memory.unreachable"]["message"] and not other.requests


def test_a_write_follows_a_move_but_is_not_repeated_after_see_other(world, notes, describe):
    describe()
    see_other = (302, b"", {"Location": "/notes"})
    notes.on_next_posts((307, b"", {"Location": "notes"}), lambda request: notes.answer(request) and see_other)
    assert world.json("memory", "add", "one")["outcome"] == "stored" and notes.notes == ["one"]


@pytest.mark.parametrize("by_daemon", [False, True])
def test_writes_that_waited_for_a_bare_url_are_delivered_once_it_has_an_add(world, notes, describe, by_daemon):
    describe("")
    queue(world, notes, "one", "two")
    assert memory_codes(world) == ["memory.backlog", "memory.unsupported"]
    if by_daemon:
        driven.start(world, world.project).wait_for_log("memory.unsupported")
    describe(ADD, trust=False)
    if not by_daemon:
        world.run("memory", "sync")
    wait_for(lambda: notes.notes == ["one", "two"], "the replay")
    wait_for(lambda: memory_codes(world) == [], "the findings to end")
    assert len(world.json("memory", "status")["servers"]) == 1


def test_writes_follow_a_corrected_request_and_a_variable_that_was_lacking(world, notes, describe, monkeypatch):
    headers = 'headers = { X-Key = "${KEY}" }\n'
    describe(headers + ADD.replace("/notes", "/typo"))
    assert "KEY" in world.run("memory", "add", "one").out
    monkeypatch.setenv("KEY", "k")
    queue(world, notes, "two")
    describe(headers + ADD)
    assert world.run("memory", "sync").status == 0 and notes.notes == ["one", "two"]


def test_writes_do_not_follow_other_credentials(world, notes, describe):
    describe(ADD + 'headers = { X-Team = "blue" }')
    queue(world, notes, "one")
    describe(ADD + 'headers = { X-Team = "red" }')
    assert "queue retry --server" in world.json("memory", "sync")["problems"][0] and not notes.notes


def test_two_workspaces_at_one_url_keep_their_writes_apart(world, notes, describe):
    describe(ADD.replace("note =", 'user = "a", note ='))
    queue(world, notes, "of a")
    second = write(
        world.base / "second/healthd.toml", (world.project / "healthd.toml").read_text().replace('"a"', '"b"')
    )
    world.run("memory", "add", "of b", "-C", second.parent)
    world.run("memory", "sync")
    assert [one.json for one in notes.posts()] == [{"user": "b", "note": "of b"}, {"user": "a", "note": "of a"}]


def test_writes_outlive_their_entry(world, notes, describe):
    describe()
    queue(world, notes, "one")
    write(world.project / "healthd.toml", "")
    assert world.run("memory", "sync").status == 0 and notes.notes == ["one"]


@pytest.mark.parametrize(
    "shape",
    [
        lambda query, hits: {"text": query, "found": hits},
        lambda query, hits: {"note": query, "results": hits or None},
        lambda query, hits: {"terms": query.split(), "result": hits},
        lambda query, hits: {"data": {"query": {"text": query}, "rows": hits}},
        lambda query, hits: {"note": hits[0]} if hits else {},
    ],
)
def test_a_search_that_repeats_its_query_has_not_found_it(world, notes, describe, shape):
    describe(ADD + SEARCH)
    failures = [(500, b"")]

    def answer(request):
        if request.method == "GET":
            return 200, shape(request.query["q"][0], notes.answer(request)[1])
        return failures.pop() if failures else None

    notes.override = answer
    world.run("memory", "add", "one")
    assert notes.notes == found(world, "one") == found(world, "on") == ["one"] and not found(world, "two")


@pytest.mark.parametrize("earlier", ["buy milk", "to do:\nbuy milk"])
@pytest.mark.parametrize("arrives", [True, False])
def test_an_earlier_text_does_not_pass_for_a_write_that_failed(world, notes, describe, earlier, arrives):
    describe()
    world.run("memory", "add", earlier)
    notes.on_next_posts(lambda request: (arrives and notes.answer(request), (500, b""))[1])
    world.run("memory", "add", "buy milk")
    assert notes.notes == [earlier, "buy milk"] and not states(world)


def test_a_write_that_was_recorded_just_before_a_crash_is_not_sent_again(world, notes, describe, monkeypatch):
    describe()
    with monkeypatch.context() as patch:
        patch.setattr(Replayer, "_finish", lambda *_: hang_up(None))
        world.run("memory", "add", "one")
    assert states(world) == ["queued"] and world.run("memory", "sync").status == 0 and notes.notes == ["one"]


def test_the_daemon_replays_for_a_workspace_that_it_does_not_guard(world, notes, describe):
    describe(ADD + 'headers = { X-Key = "plainword" }')
    queue(world, notes, "one")
    driven.start(world)
    wait_for(lambda: notes.notes == ["one"], "the replay")
    assert notes.posts()[0].headers["X-Key"] == "plainword"
