"""A server that healthd cannot speak to is said to be that, and the commands that advice names do their job."""

import json
import re
import shlex

import pytest

from tests.support.memory.plain import ADD, PROBE, SEARCH
from tests.support.memory.rig import memory_codes, memory_findings, name_server, states
from tests.support.world import write


def commands_in(advice):
    return [shlex.split(one) for one in re.findall(r"`healthd ([^`]*)`", advice)]


def follow(world, advice, *more):
    """Runs each command that it names, and returns their names."""
    commands = commands_in(advice)
    for words in commands:
        result = world.run(*words, *more)
        # `fallback` exits with the workspace's status.
        assert not result.err and (result.status == 0 or words[0] == "fallback"), (words, result)
    return [" ".join(words[:2]) for words in commands]


def hang_up(request):
    if request.method == "POST":
        raise ConnectionAbortedError
    return 200, []


@pytest.mark.parametrize(
    "answer",
    [
        lambda request: None,
        lambda request: (200, b"<html></html>"),
        lambda request: (501, b"") if request.method == "POST" else (200, []),
        lambda request: (422, {}) if request.method == "POST" else (200, []),
        lambda request: (500, b"") if request.method == "POST" else (200, []),
        hang_up,
    ],
)
def test_a_url_that_is_not_mcp_is_not_down_and_is_promised_nothing(world, notes, describe, answer):
    describe("")
    notes.override = answer
    ((code, finding),) = memory_findings(world).items()
    assert (code, finding["severity"]) == ("memory.unsupported", "unknown") and "not an MCP server" in finding[
        "message"
    ]
    added = world.run("memory", "add", "one")
    assert added.status != 0 and "Nothing was stored or queued" in added.err and not states(world)
    assert world.json("memory", "status")["servers"][0]["state"] == "unknown"
    notes.override = lambda request: None
    describe("\n".join(re.findall(r"`((?:probe|add) = [^`]*)`", finding["advice"])))
    assert memory_codes(world) == [] and world.json("memory", "add", "one")["outcome"] == "stored"
    assert [one["state"] for one in world.json("memory", "status")["servers"]] == ["up"]


def test_an_mcp_server_that_has_worked_is_down_when_something_else_answers(world, openmemory):
    name_server(world, {"url": openmemory.url("http")})
    assert memory_codes(world) == []
    openmemory.answer = lambda message: {"hello": "world"}
    assert memory_codes(world) == ["memory.unreachable"] and world.json("memory", "add", "x")["outcome"] == "queued"


def test_an_mcp_server_with_no_tool_of_use_is_said_to_be_that(world, scripted):
    name_server(world, {"url": scripted({"transmute": "lead"}, lambda tool: "").address})
    assert "profile" in memory_findings(world)["memory.unsupported"]["advice"]
    world.run("fallback")
    assert "Nothing was stored or queued" in world.run("memory", "add", "x").err and not states(world)


def test_a_server_with_only_a_probe_is_checked_and_takes_no_write(world, notes, describe):
    describe("")
    world.run("memory", "add", "refused")
    describe(PROBE)
    assert memory_codes(world) == []
    notes.stop()
    assert follow(world, memory_findings(world)["memory.unreachable"]["advice"]) == []
    added = world.run("memory", "add", "one")
    assert added.status != 0 and "no `add` request" in added.err and not states(world)


@pytest.mark.parametrize("add", [ADD, 'add = { path = "/store/{text}" }'])
def test_a_server_with_only_an_add_is_checked_without_a_write(world, notes, describe, add):
    describe(add)
    assert memory_codes(world) == []
    assert [one.method for one in notes.requests] == ["GET" if add == ADD else "OPTIONS"]
    notes.override = lambda request: (503, b"")
    assert memory_codes(world) == ["memory.unreachable"]


def test_a_wrong_probe_is_no_outage_and_stops_no_write(world, notes, describe):
    describe(ADD + 'probe = { path = "/health" }')
    assert "HTTP 404" in memory_findings(world)["memory.unsupported"]["message"]
    assert world.json("memory", "add", "one")["outcome"] == "stored"


@pytest.mark.parametrize(
    ("file", "more", "trusted", "named"),
    [
        (".mcp.json", {}, True, ["memory protect"]),
        (".mcp.json", {}, False, []),
        (".mcp.json", {"oauth": {}}, True, []),
        (".cursor/mcp.json", {}, True, []),
    ],
)
def test_protect_is_named_only_where_it_would_work(world, notes, file, more, trusted, named):
    notes.stop()
    name_server(world, {"type": "http", "url": notes.url, **more}, file=file)
    if trusted:
        world.run("trust", "--yes")
    assert follow(world, memory_findings(world)["memory.unreachable"]["advice"]) == named
    assert follow(world, memory_findings(world)["memory.unreachable"]["advice"]) == []


@pytest.mark.parametrize("lines", ["", ADD])
def test_nor_for_a_server_that_only_the_settings_name(world, notes, describe, lines):
    describe(lines)
    notes.stop()
    assert "protect" not in json.dumps(memory_findings(world)["memory.unreachable"])


def test_an_emptied_server_is_rebuilt_as_advised(world, notes, other, describe):
    describe()
    settings = world.project / "healthd.toml"
    write(settings, f'[memory.servers.first]\nurl = "{other.url}"\n{PROBE}{settings.read_text()}')
    world.run("memory", "add", "one")
    notes.notes.clear()
    assert ["memory", "rebuild", "--server", "mine"] in commands_in(world.run("memory", "search", "one").out)
    world.run("fallback")
    advice = memory_findings(world)["memory.empty"]["advice"]
    assert follow(world, advice) == ["fallback --off", "memory rebuild"]
    follow(world, memory_findings(world)["memory.empty"]["advice"], "--yes")
    assert notes.notes == ["one"] and memory_codes(world) == []


@pytest.mark.parametrize(
    ("is_inside", "has_an_entry", "named"),
    [(True, True, ["memory rebuild"]), (True, False, []), (False, True, ["salvage --format", "memory rebuild"])],
)
def test_a_damaged_file_is_mended_as_advised(world, reference, is_inside, has_an_entry, named):
    whole = '{"type":"entity","name":"a","entityType":"t","observations":[]}\n' * has_an_entry
    file = write((world.project if is_inside else world.base) / "graph.jsonl", whole + '{"type": "ent')
    name_server(world, {**reference.entry, "env": {"MEMORY_FILE_PATH": str(file)}})
    world.run("trust", "--yes")
    commands = commands_in(memory_findings(world)["memory.unreachable"]["advice"])
    assert [" ".join(words[:2]) for words in commands] == named
    for words in commands:
        result = world.run(*words)
        assert result.out and result.status in (0, 1), result
        if words[0] == "salvage":
            write(file, result.out)


def test_writes_that_need_a_variable_are_not_advised_to_move(world, notes, describe, monkeypatch):
    describe(ADD + 'headers = { X-Key = "${KEY}" }')
    notes.stop()
    monkeypatch.setenv("KEY", "k")
    world.run("memory", "add", "one")
    notes.start()
    monkeypatch.delenv("KEY")
    advice = memory_findings(world)["memory.backlog"]["advice"]
    monkeypatch.setenv("KEY", "k")
    assert "has KEY" in advice and follow(world, advice) == ["memory sync"] and notes.notes == ["one"]


def test_writes_wait_for_an_add_that_was_taken_out(world, notes, describe):
    describe()
    notes.stop()
    world.run("memory", "add", "one")
    notes.start()
    describe(PROBE + SEARCH)
    assert follow(world, memory_findings(world)["memory.backlog"]["advice"]) == []
    describe()
    assert follow(world, memory_findings(world)["memory.backlog"]["advice"]) == ["memory sync"] and notes.notes == [
        "one"
    ]


@pytest.mark.parametrize("lines", ["", PROBE + ADD])
@pytest.mark.parametrize("why", ["not in HTTP.", "not in HTTPS", "HTTP forbids"])
def test_nor_is_a_server_with_which_no_http_can_be_exchanged(world, notes, describe, lines, why):
    header = 'headers = { X-Key = "plainword\\n" }' * ("forbids" in why)
    describe(lines + header, notes.url.replace("http", "https") if "HTTPS" in why else None)
    # No status of HTTP has two digits.
    notes.override = lambda request: (42, b"")
    ((code, finding),) = memory_findings(world).items()
    assert code == "memory.unsupported" and why in finding["message"] and "answers HTTP" not in finding["message"]
    assert "Nothing was stored or queued" in world.run("memory", "add", "one").err and not states(world)


def test_unless_it_has_worked(world, notes, describe):
    describe()
    assert memory_codes(world) == []
    notes.override = lambda request: (42, b"")
    assert memory_codes(world) == ["memory.unreachable"] and world.json("memory", "add", "x")["outcome"] == "queued"


@pytest.mark.parametrize("status", [401, 403])
def test_a_server_that_wants_a_key_only_for_writes_gets_them_once_it_has_one(world, notes, describe, status):
    describe()
    notes.override = lambda request: (status, b"") if request.json and not request.headers["X-Key"] else None
    world.run("memory", "add", "one")
    finding = memory_findings(world)["memory.backlog"]
    assert f"HTTP {status}" in finding["message"] and "`headers`" in finding["advice"]
    describe(PROBE + ADD + 'headers = { X-Key = "k" }')
    world.run("memory", "add", "two")
    assert follow(world, finding["advice"]) == ["memory sync"] and notes.notes == ["one", "two"]


def test_a_table_is_named_as_it_must_be_written(world, notes):
    write(world.project / "healthd.toml", f'[memory.servers."my.notes"]\nurl = "{notes.url}"')
    assert '[memory.servers."my.notes"]' in memory_findings(world)["memory.unsupported"]["advice"]
