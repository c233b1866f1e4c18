"""Each profile against its server's ways. `peers` says how to run these against the real servers."""

import contextlib
import sqlite3
import sys

import pytest

from healthd import assets
from tests.support.memory import peers
from tests.support.memory.rig import Raw, memory_service, outage, queue_of, states, told
from tests.support.world import codes


@pytest.fixture(autouse=True)
def patience(world):
    """The real servers are slow to start."""
    world.settings("[memory]\ntimeout = 90\n")


@pytest.fixture
def notes(world, scripted):
    """An agent behind the proxy, and a teammate who is not."""
    url = peers.basic_memory(world, scripted)
    direct = [sys.executable, assets.DATA / "memory_direct.py", url]
    return Raw(world, "--url", url), Raw(world, command=direct)


@pytest.fixture
def mem0(scripted):
    server = peers.Mem0(scripted)
    yield server
    server.stop()


def note(title, content, directory="d", **more):
    return "write_note", {"title": title, "content": content, "directory": directory, **more}


def read(agent, identifier, **more):
    return agent.call("read_note", {"identifier": identifier, **more})["text"]


def append(agent, identifier, content, **more):
    agent.call("edit_note", {"identifier": identifier, "operation": "append", "content": content, **more})


def test_basic_memory_destroys_no_note_that_was_edited_meanwhile(world, notes):
    agent, teammate = notes
    for project in ("main", "work"):
        for title in ("Edited", "Stale"):
            agent.call(*note(title, "first", project=project))
    agent.call(*note("Default", "first"))
    assert "first" in read(teammate, "Default", project="work")
    for directory in "de":
        agent.call(*note("Twin", "first", directory, output_format="json"))
    with outage(world, agent):
        for title in ("Edited", "Stale"):
            assert "Queued" in told(agent.call("delete_note", {"identifier": title, "project": "main"}))
        agent.call(
            "write_note", {"title": "Twin", "content": "second", "folder": "e", "overwrite": True, "project": "work"}
        )
        agent.call(*note("Twin", "second", "d", overwrite=True))
        append(teammate, "Edited", "news", project="main")
        append(teammate, "e/Twin", "news", project="work")
    assert "news" in read(teammate, "Edited", project="main") and "news" in read(teammate, "e/Twin", project="work")
    assert "Not Found" in read(teammate, "Stale", project="main") and "first" in read(teammate, "Stale", project="work")
    assert "second" in read(teammate, "d/Twin", project="work")
    assert states(world) == ["held", "held"] and all("news" in reason for _, reason in queue_of(world))


def test_basic_memory_gets_a_late_write_in_the_project_that_its_session_was_in(world, notes):
    agent, teammate = notes
    agent.call(*note("Early", "first", project="main"))
    with outage(world, agent):
        agent.call(*note("Late", "second"))
        read(teammate, "Early", project="work")
    assert "second" in read(teammate, "Late", project="main")


def test_basic_memory_never_wipes_a_folder_late(world, notes):
    agent, teammate = notes
    agent.call(*note("Kept", "first"))
    with outage(world, agent):
        for flag in ({"is_dir": True}, {"is_directory": True}, {"is_dir": "true"}):
            assert agent.call("delete_note", {"identifier": "d", **flag})["isError"]
        agent.call("delete_note", {"identifier": "Kept", "recursive": True})
        agent.call("delete_note", {"identifier": "Mistyped"})
    assert "first" in read(teammate, "Kept") and states(world) == ["held", "held"]


def test_basic_memorys_notes_are_recalled_and_rebuilt_as_they_were_written(world, notes):
    agent, teammate = notes
    agent.call(*note("Plan", "ship on Monday", project="main"))
    agent.call(*note("Plan", "rest", project="work"))
    edit = {"identifier": "Plan", "operation": "find_replace", "find_text": "Monday", "content": "Friday"}
    agent.call("edit_note", {**edit, "project": "main"})
    with outage(world, agent):
        assert "ship on Friday" in (main := read(agent, "main/d/plan", project="main")) and "rest" not in main
        assert "rest" in (work := read(agent, "Plan", project="work")) and "Friday" not in work
    assert world.json("memory", "rebuild")["writes"] == []
    teammate.call("delete_note", {"identifier": "Plan", "project": "main"})
    world.run("memory", "rebuild", "--yes")
    assert "ship on Friday" in read(teammate, "Plan", project="main")


def test_mem0_refuses_once_and_the_queue_moves_on(world, mem0):
    agent = Raw(world, *mem0.upstream)
    agent.call("get_memories")
    assert "Memory not found!" in told(agent.call("delete_memory", {"memory_id": "gone"}))
    assert "Memory not found!" in told(agent.call("get_memory", {"memory_id": "gone"}))
    mem0.failure = 400, {"detail": "A wording that nobody foresaw"}
    assert "nobody foresaw" in told(agent.call("add_memory", {"text": "refused"}))
    mem0.failure = None
    with outage(world, agent):
        agent.call("update_memory", {"memory_id": "gone", "text": "x"})
        agent.call("add_memory", {"text": "after"})
    assert (list(mem0.memories.values()), mem0.writes, states(world)) == (["after"], 4, ["held"])


def test_mem0_is_tried_again_after_a_failure_that_passes_and_keeps_a_changed_memory(world, mem0):
    mem0.memories = {"a": "one", "b": "two", "c": "three"}
    agent = Raw(world, *mem0.upstream)
    agent.call("get_memory", {"memory_id": "c"})
    mem0.failure = 429, {"detail": "Request was throttled."}
    assert "Queued" in told(agent.call("add_memory", {"text": "four"}))
    with outage(world, agent):
        agent.call("delete_memory", {"memory_id": "c"})
        mem0.failure, mem0.memories["c"] = None, "three, and news"
    assert list(mem0.memories.values()) == ["one", "two", "three, and news", "four"] and states(world) == ["held"]


SERVICE = {"memory_store": "content", "memory_search": "query mode limit", "memory_list": "", "memory_update": ""}


def test_mcp_memory_service_is_tried_again_while_its_database_is_locked(world, scripted):
    says = ["Failed to update memory metadata: database is locked"]
    server = scripted(SERVICE, lambda tool, **_: says[0] if tool == "memory_update" else "No memories found")
    agent = Raw(world, "--url", server.address)
    with outage(world, agent):
        agent.call("memory_update", {"content_hash": "h", "updates": {"tags": ["t"]}})
    assert "memory_update" in server.calls and states(world) == ["queued"]
    says[0] = "Successfully updated memory metadata. Updated fields: tags"
    assert world.json("memory", "sync")["delivered"] == 1 and states(world) == []


@pytest.mark.skipif(not peers.ARE_REAL, reason="runs with HEALTHD_TEST_SERVERS=1")
def test_the_real_mcp_memory_service_through_a_locked_database(world):
    command, env = memory_service(world)
    agent = Raw(world, "--", *command, env={**env, "MCP_MEMORY_SQLITE_PRAGMAS": "busy_timeout=100"})
    id = agent.call("memory_store", {"content": "a fact"})["text"].rpartition("hash: ")[2].rstrip(")")
    with contextlib.closing(sqlite3.connect(env["MCP_MEMORY_SQLITE_PATH"])) as database:
        database.execute("BEGIN IMMEDIATE")
        assert "Queued" in agent.call("memory_update", {"content_hash": id, "updates": {"tags": ["late"]}})["text"]
        mistake = dict.fromkeys(("error_pattern", "context_signature", "incorrect_action", "correct_action"), "x")
        with outage(world, agent):
            agent.call("mistake_note_add", mistake)
            agent.call("memory_store_session", {"turns": [{"role": "user", "content": "hello"}]})
            agent.call("mistake_note_delete", {"content_hash": "absent"})
            database.rollback()
        assert database.execute("SELECT tags FROM memories").fetchone() == ("late",)
    assert states(world) == ["held"] and world.json("memory", "rebuild")["writes"] == []


@pytest.mark.parametrize(
    ("tools", "says", "is_stored", "outcome"),
    [
        (SERVICE, "The moon is in the wrong phase", False, ["held"]),
        (SERVICE, "The moon is in the wrong phase", True, []),
        (SERVICE, '{"state": "pondering"}', False, ["held"]),
        ({"memory_store": "content"}, "The moon is in the wrong phase", False, ["flagged"]),
        ({"memory_store": "content"}, '{"success": false}', False, ["held"]),
        ({"memory_store": "content"}, "Could not save: no space left on device", False, ["queued"]),
        ({"memory_store": "content"}, "Saved.", False, []),
    ],
)
def test_a_reply_that_no_profile_knows_is_never_silently_a_success(world, scripted, tools, says, is_stored, outcome):
    found = "1. a fact\n   Hash: h" if is_stored else "No memories found"
    server = scripted(tools, lambda tool, **_: says if tool == "memory_store" else found)
    world.settings(f'[memory.servers.notes]\nurl = "{server.address}"\n')
    server.tools[0]["inputSchema"]["required"] = ["content"]
    world.run("memory", "add", "a fact")
    assert states(world) == outcome and "memory_store" in server.calls
    if outcome in (["held"], ["flagged"]):
        assert says in queue_of(world)[0][1]
        assert f"memory.{outcome[0]}" in codes(world.json("diagnose"), "warning", "info")
