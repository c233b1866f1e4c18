from pathlib import Path

import pytest

from healthd.mcp_client.messages import Call
from healthd.mcp_client.transport import is_loopback
from healthd.memory import profiles
from healthd.memory.dialect import Dialect, Verdict
from healthd.memory.models.titled import Titled
from healthd.memory.profiles import Kind
from healthd.memory.servers import read_memory_entry
from healthd.memory.target import Target
from tests.support.memory.rig import name_server
from tests.support.world import codes, write


@pytest.mark.parametrize(
    ("profile", "text", "verdict"),
    [
        ("openmemory", "Error adding to memory: boom", Verdict.RETRY),
        ("openmemory", "Error: user_id not provided", Verdict.PERMANENT),
        ("openmemory", '{"results": [{"memory": "Error: App crashed"}]}', Verdict.DONE),
        ("basic-memory", "# Error: Note already exists\n", Verdict.APPLIED),
        ("basic-memory", "# Edit Failed - Note Not Found", Verdict.PERMANENT),
        ("mcp-memory-service", "Error storing memory: Duplicate content detected (exact match)", Verdict.APPLIED),
        ("mem0", '{"error": "Bad gateway", "status": 502}', Verdict.RETRY),
    ],
)
def test_replies(profile, text, verdict):
    assert Dialect(profiles.named(profile)).verdict({"result": {"content": [{"text": text}]}}) is verdict


@pytest.mark.parametrize(
    ("profile", "tool", "text", "verdict"),
    [
        ("reference", "delete_entities", "Entities deleted successfully", Verdict.DONE),
        ("openmemory", "add_memories", '{"results": []}', Verdict.DONE),
        ("openmemory", "add_memories", "Error: project not provided", Verdict.UNCLEAR),
        ("openmemory", "delete_memories", "Error deleting memories: database is locked", Verdict.RETRY),
        ("mem0", "delete_memory", '{"error": "Memory not found!", "status": null}', Verdict.PERMANENT),
        ("mem0", "add_memory", '{"error": "Connection failed: [Errno -2]", "status": null}', Verdict.RETRY),
        ("mem0", "add_memory", '{"error": "HTTP 503 error", "status": null}', Verdict.RETRY),
        ("mem0", "add_memory", '{"error": "messages_missing", "detail": "Provide one."}', Verdict.PERMANENT),
        ("mem0", "add_memory", '{"event_id": "e", "status": "FAILED"}', Verdict.UNCLEAR),
        ("mem0", "update_memory", '{"id": "m", "memory": "Error: rate limit", "error": null}', Verdict.DONE),
        ("basic-memory", "write_note", '{"permalink": "a", "error": "NOTE_ALREADY_EXISTS"}', Verdict.APPLIED),
        ("basic-memory", "edit_note", "# Edit Outcome Unknown\n\nThe append was sent", Verdict.UNCLEAR),
        ("basic-memory", "delete_note", "# Delete Failed - Database Error\n", Verdict.RETRY),
        ("basic-memory", "delete_note", '{"deleted":false,"title":null}', Verdict.PERMANENT),
        ("basic-memory", "delete_note", '{"deleted": false, "error": "database is locked"}', Verdict.RETRY),
        ("mcp-memory-service", "memory_store", "Not stored: this content was deleted on 2026", Verdict.PERMANENT),
        ("mcp-memory-service", "memory_store", '{"error": {"type": "rate_limit_exceeded"}}', Verdict.RETRY),
        ("mcp-memory-service", "memory_update", "Failed versioned update: no such memory", Verdict.UNCLEAR),
        ("mcp-memory-service", "mistake_note_add", '{"status": "error", "message": "disk is full"}', Verdict.RETRY),
        ("generic", "jot", "Stored invalid dates are an error", Verdict.DONE),
        ("generic", "jot", "Error handling matters", Verdict.DONE),
        ("generic", "jot", '{"id": 7}', Verdict.DONE),
        ("generic", "jot", "❌ Failed to store it", Verdict.UNCLEAR),
        ("generic", "jot", "The note was not saved", Verdict.UNCLEAR),
        ("generic", "jot", "Nothing was stored", Verdict.UNKNOWN),
    ],
)
def test_replies_to_writes(profile, tool, text, verdict):
    write = Call(tool, {"text": "Error handling matters"})
    assert Dialect(profiles.named(profile)).verdict({"result": {"content": [{"text": text}]}}, write) is verdict


@pytest.mark.parametrize(
    ("profile", "call", "kind"),
    [
        ("basic-memory", Call("edit_note", {"operation": "append"}), Kind.ADD),
        ("basic-memory", Call("write_note", {"overwrite": True}), Kind.OVERWRITE),
        ("mcp-memory-service", Call("memory_delete", {"before": "2030-01-01"}), Kind.WIPE),
        ("mcp-memory-service", Call("memory_delete", {"content_hash": "", "tags": ["a"]}), Kind.WIPE),
        ("mcp-memory-service", Call("memory_delete", {"content_hash": "h", "dry_run": "false"}), Kind.DELETE),
        ("generic", Call("deleteAllFacts", {}), Kind.WIPE),
        ("generic", Call("get_or_create", {}), Kind.ADD),
        ("generic", Call("list_all", {}), Kind.READ),
    ],
)
def test_kinds(profile, call, kind):
    assert Dialect(profiles.named(profile)).kind(call) is kind


def test_a_read_of_titled_notes_with_no_query_looks_for_its_filters_words(world):
    text = "scope_in = 'filters'\n[calls]\nfetch = { tool = 'open' }\n"
    write(profiles.user_folder() / "wiki.toml", text + "[tools]\njot = { kind = 'add', text = 'text' }\n")
    notes = Titled(Dialect(profiles.named("wiki")))
    notes.apply(Call("jot", {"text": "Deploy on Mondays", "tag": "ops"}), {})
    notes.apply(Call("jot", {"text": "Buy milk", "tag": "home"}), {})
    assert notes.only(Call("list_notes", {"filters": {"tag": "ops"}})).texts() == ["Deploy on Mondays"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("format = 2", "format"),
        ("name = 'other'", "name: no such key"),
        ("tools = 3", "tools: "),
        ("model = 'tree'", "model"),
        ("launched_by = '('", "launched_by.0: Input should be a valid regular expression"),
        ("replies.retyr = 'x'", "replies.retyr"),
        ("calls.probe = {}", "calls.probe.0.tool"),
        ("tools.jot = { kind = 'add', txet = 'text' }", "tools.jot.txet: no such key"),
        ("tools = [", "line 1"),
    ],
)
def test_a_bad_profile_is_told_by_its_file_and_key(world, text, named):
    file = write(profiles.user_folder() / "mine.toml", text)
    start, _, why = profiles.profile_problems()[file].partition(" is invalid: ")
    assert start == f"The profile {file}" and named in why


def test_a_users_profile_replaces_a_shipped_one_and_a_bad_one_is_reported(world, openmemory):
    name_server(world, {"url": openmemory.url("http")})
    text = "[replies]\nretry = ['zzz']\n[tools]\nsearch_memory = { kind = 'read' }\n"
    text += "[calls]\nprobe = { tool = 'list_memories' }\n"
    file = write(profiles.user_folder() / "openmemory.toml", "\ufeff" + text.replace("\n", "\r\n"))
    openmemory.says = "zzz, asleep"
    assert codes(world.json("diagnose")) == ["memory.unreachable"]
    write(file, text.replace("retry", "retyr"))
    assert codes(world.json("diagnose")) == ["memory.bad_profile"]


@pytest.mark.parametrize(
    "table",
    [
        {"httpUrl": "http://h/${P:-mcp}", "headers": {"Authorization": "Bearer $T"}},
        {"serverUrl": "http://h/mcp", "headers": {"Authorization": "Bearer ${env:T}"}},
        {"url": "http://h/mcp", "bearer_token_env_var": "T"},
        {
            "command": "npx",
            "args": ["mcp-remote@1", "http://h/mcp", "--header", "Authorization:${A}"],
            "env": {"A": "Bearer ${T}"},
        },
        {
            "command": "healthd",
            "args": ["memory", "proxy", "--url=http://h/mcp", "--header", "Authorization: Bearer ${T}"],
        },
    ],
)
def test_every_dialect_of_an_entry_leads_to_the_same_store(table):
    target, missing = read_memory_entry(table).target(Path("/"), {"T": "t"})
    assert (target.key, missing) == (Target(url="http://h/mcp", headers={"Authorization": "Bearer t"}).key, [])


def test_the_store_follows_its_variables_and_not_the_terminal():
    def key(**env):
        return Target(("notes-server",), env).key

    assert key(NOTES="/a", TERM="x", PWD="/p") == key(NOTES="/a", TERM="y", PWD="/q") != key(NOTES="/b")


def test_loopback_is_judged_by_the_host_alone():
    assert all(map(is_loopback, ["http://localhost:1/", "http://127.0.0.2/", "http://[::1]/"]))
    assert not any(map(is_loopback, ["http://localhost.example/", "http://localhost@a.example/", "http://[bad/"]))


def test_false_in_a_profile_means_that_there_is_no_such_argument(world):
    write(profiles.user_folder() / "mine.toml", "tools.jot = { kind = 'add', overwrites_if = false }")
    assert profiles.named("mine").tools["jot"].overwrites_if == ""
