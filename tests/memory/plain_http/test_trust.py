import pytest

from healthd.memory.servers import read_memory_entry
from healthd.memory.state import keys_in
from healthd.memory.target import Target
from healthd.workspace import trust
from tests.support import driven
from tests.support.memory.plain import ADD, PROBE, SEARCH
from tests.support.memory.rig import memory_codes
from tests.support.world import write


def test_loopback_with_no_secret_works_before_trust(world, notes, describe):
    describe(trust=False)
    assert memory_codes(world) == [] and world.json("memory", "add", "one")["outcome"] == "stored"


def test_a_clone_gets_nothing_but_reads_sent_unasked(world, notes, describe):
    post = '{ path = "/reset", json = { q = "{text}" } }'
    describe(f"probe = {post}\nadd = {post}\nsearch = {post}", trust=False)
    world.settings("[learning]\nsync = true")
    write(world.project / ".ai/memory-fallback.json", '{"memories": ["planted"]}')
    driven.start(world, world.project).wait_for_log("memory.untrusted")
    for command in (["recover", "--yes"], ["memory", "sync"], ["triage", "TypeError: order is not a function"]):
        assert "Usage" not in world.run(*command).err
    assert not notes.posts()
    assert "sends POST /reset with json" in world.run("trust", "--yes").out
    world.run("diagnose")
    assert notes.posts()[0].json == {"q": "healthd probe"}


@pytest.mark.parametrize(("key", "is_sent"), [("query", True), ("script", False)])
def test_a_probe_that_is_plainly_a_search_is_posted_before_trust(world, notes, describe, key, is_sent):
    describe(f'probe = {{ path = "/api/search", json = {{ {key} = "x", limit = 1 }} }}\n{ADD}', trust=False)
    assert ("memory.untrusted" not in memory_codes(world), bool(notes.posts())) == (is_sent, is_sent)


def test_a_workspaces_request_replaces_the_users_whole(world, notes, describe):
    theirs = 'add = { path = "/notes", json = { note = "{text}", tags = ["a"], owner = "me" } }'
    world.settings(f'[memory.servers.mine]\nurl = "{notes.url}"\n{theirs}')
    describe('add = { path = "/notes", json = { note = "{text}", tags = ["b"] } }')
    world.run("memory", "add", "one")
    assert notes.posts()[0].json == {"note": "one", "tags": ["b"]}


@pytest.mark.parametrize(
    "lines",
    [
        PROBE + ADD + 'headers = { X-Key = "${TOKEN}" }',
        ADD + 'probe = { path = "/notes", query = { key = "${TOKEN}" } }',
        PROBE + ADD.replace("json", 'method = "PUT", json'),
    ],
)
def test_a_secret_or_a_put_needs_trust(world, notes, describe, monkeypatch, lines):
    monkeypatch.setenv("TOKEN", "plainword")
    describe(lines, trust=False)
    assert memory_codes(world) == ["memory.untrusted"]
    assert "healthd trust" in world.run("memory", "add", "one").out
    write(world.project / "healthd.toml", "")
    world.run("memory", "sync")
    describe(lines, trust=False)
    world.run("recover", "--yes")
    assert not notes.notes and not any("plainword" in f"{one.query}{one.headers}" for one in notes.requests)
    world.run("trust", "--yes")
    assert world.run("memory", "sync").status == 0 and notes.notes == ["one"]


def test_another_host_is_not_contacted(world, describe):
    describe(url="http://memory.invalid", trust=False)
    assert memory_codes(world) == ["memory.untrusted"]


@pytest.mark.parametrize("was_trusted", [True, False])
@pytest.mark.parametrize("changed", [PROBE, ADD, SEARCH])
def test_a_changed_request_asks_again(world, notes, describe, changed, was_trusted):
    describe(trust=was_trusted)
    notes.stop()
    world.run("memory", "add", "one")
    notes.start()
    describe((PROBE + ADD + SEARCH).replace(changed, changed.replace("/notes", "/notes?v=2")), trust=False)
    assert "memory.untrusted" in memory_codes(world) and world.run("memory", "sync").status == 1 and not notes.requests
    world.run("trust", "--yes")
    assert world.run("memory", "sync").status == 0 and notes.notes == ["one"]


def test_a_clone_cannot_borrow_the_headers_of_the_users_server(world, notes, other, describe):
    world.settings(f'[memory.servers.mine]\nurl = "{notes.url}"\nheaders = {{ X-Key = "plainword" }}\n{PROBE}')
    describe(PROBE, other.url, trust=False)
    assert memory_codes(world) == ["memory.untrusted"] and not other.requests


def test_an_mcp_servers_fingerprint_and_queue_are_as_released(world, notes, describe):
    entry = read_memory_entry({"url": "http://h/mcp", "headers": {"A": "b"}, "profile": "mem0"})
    assert trust.fingerprint(entry.what_it_does) == trust.fingerprint([[], {}, "", "http://h/mcp", {"A": "b"}])
    assert Target(url="http://h/mcp", headers={"A": "b"}).key == "75e26bfa98729eae"
    describe("")
    assert not list(keys_in(world.state))
