import json
import sys

import pytest

from tests.support import driven
from tests.support.memory.openmemory import UNAVAILABLE, OpenMemory
from tests.support.memory.rig import memory_codes, name_server
from tests.support.world import codes, snapshot, wait_for, write


def test_a_well_server_is_started_once_yet_its_outages_are_noticed(world, reference):
    name_server(world, reference.entry)
    world.run("trust", "--yes")
    for _ in range(3):
        assert "memory" in world.json("diagnose")["capabilities"]["working"]
        write(reference.file, json.dumps({"type": "entity", "name": "a", "entityType": "t", "observations": []}))
    assert len(reference.starts) == 1
    reference.down.touch()
    assert memory_codes(world) == ["memory.unreachable"]
    reference.down.unlink()
    assert memory_codes(world) == []
    write(reference.file, '{"type": "ent')
    (finding,) = [one for one in world.json("diagnose")["findings"] if one["check"] == "memory"]
    assert finding["code"] == "memory.unreachable" and "memory rebuild" in finding["advice"]


@pytest.mark.parametrize("transport", ["sse", "http"])
def test_a_failure_that_looks_like_success_is_an_outage(world, openmemory, transport):
    name_server(world, {"url": openmemory.url(transport)}, "notes", ".cursor/mcp.json")
    assert memory_codes(world) == []
    openmemory.says = UNAVAILABLE
    assert memory_codes(world) == ["memory.unreachable"]
    (action,) = world.json("recover")["actions"]
    assert [step["source"] for step in action["steps"]] == ["server", "reconnect", "reconnect", "queue"]


@pytest.mark.parametrize(
    "entry",
    [{"command": "no-such-launcher"}, {"type": "http", "url": "http://127.0.0.1:1/", "headers": {"X": "${NOT_SET}"}}],
)
def test_what_healthds_own_environment_lacks_is_unknown(world, entry):
    write(world.home / ".claude.json", json.dumps({"mcpServers": {"memory": entry}}))
    report = world.json("diagnose")
    assert "memory.unchecked" in codes(report, "unknown") and report["status"] == "healthy"


def test_other_and_disabled_servers_are_never_started(world):
    touch = {"command": "touch", "args": [str(world.base / "memory")]}
    write(
        world.home / ".claude.json", json.dumps({"mcpServers": {"files": touch, "memory": {**touch, "disabled": True}}})
    )
    assert memory_codes(world) == [] and not (world.base / "memory").exists()


def test_the_daemon_runs_nothing_before_trust_or_after_a_change(world):
    ran, changed = world.base / "ran", world.base / "changed"
    entry = {"command": "sh", "args": ["-c", 'touch "$MARK"'], "env": {"MARK": str(ran)}}
    name_server(world, entry)
    daemon = driven.start(world, world.project)
    daemon.wait_for_log("memory.untrusted")
    for command in (["recover", "--yes"], ["memory", "add", "x"], ["memory", "sync"], ["memory", "search", "x"]):
        world.run(*command)
    assert world.run("trust").status == 3 and world.run("memory", "protect").status == 1
    assert not ran.exists()
    assert world.run("trust", "--yes").status == 0
    wait_for(ran.exists, "the trusted command to run")
    daemon.wait_for_log("memory.unreachable")
    name_server(world, {**entry, "env": {"MARK": str(changed)}})
    daemon.wait_for_log("memory.untrusted", times=2)
    assert not changed.exists()


def test_a_command_in_the_workspaces_settings_needs_trust_and_loses_it(world):
    write(world.project / "healthd.toml", '[memory.servers.notes]\ncommand = "false"\n')
    assert memory_codes(world) == ["memory.untrusted"]
    world.run("trust", "--yes")
    assert memory_codes(world) == ["memory.unreachable"]
    world.run("trust", "--revoke")
    assert memory_codes(world) == ["memory.untrusted"]


def test_an_untrusted_url_gets_no_secret_and_leads_nowhere_else(world, openmemory, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret-value")
    openmemory.token = "s3cret-value"
    name_server(world, {"url": openmemory.url("http") + "?k=${TOKEN}"})
    assert memory_codes(world) == ["memory.untrusted"] and not openmemory.requests
    name_server(world, {"url": openmemory.url("http"), "headers": {"Authorization": "Bearer ${TOKEN}"}})
    assert memory_codes(world) == ["memory.untrusted"]
    assert openmemory.requests and "s3cret" not in str(openmemory.requests)
    world.run("trust", "--yes")
    assert memory_codes(world) == []
    elsewhere = OpenMemory()
    openmemory.redirect = elsewhere.url("http")
    assert memory_codes(world) == ["memory.unreachable"] and not elsewhere.requests
    elsewhere.stop()


def test_a_bridge_to_loopback_is_probed_without_running_it(world, openmemory):
    name_server(world, {"command": "no-such-npx", "args": ["-y", "supergateway", "--sse", openmemory.url("sse")]}, "om")
    assert memory_codes(world) == [] and openmemory.requests


def test_a_linked_worktree_inherits_trust_for_unchanged_commands(world):
    name_server(world, {"command": "false"})
    world.commit()
    world.run("trust", "--yes")
    world.git("worktree", "add", "-q", linked := world.base / "linked")
    assert memory_codes(world, linked) == ["memory.unreachable"]
    write(linked / ".mcp.json", json.dumps({"mcpServers": {"memory": {"command": "true"}}}))
    assert memory_codes(world, linked) == ["memory.untrusted"]


def test_the_daemon_replays_in_order_once_safe_mode_ends(world, openmemory):
    name_server(world, {"url": openmemory.url("sse")})
    openmemory.says = UNAVAILABLE
    assert world.json("memory", "add", "first")["outcome"] == "queued"
    world.run("fallback")
    openmemory.says = ""
    daemon = driven.start(world, world.project)
    assert world.json("memory", "add", "second")["queued"] == 2
    daemon.wait_for_log("memory.backlog")
    assert world.run("memory", "sync").status == 1 and not openmemory.memories
    assert world.json("status")["workspaces"][0]["queued"] == 2
    assert [one["text"] for one in world.json("memory", "search", "second")["results"]] == ["second"]
    world.run("fallback", "--off")
    wait_for(lambda: world.json("status")["workspaces"][0]["status"] == "healthy", "the queue to drain")
    assert openmemory.texts() == ["first", "second"]


def test_no_write_lands_on_another_server_unless_it_is_moved(world, openmemory):
    name_server(world, {"url": (old := OpenMemory()).url("http")})
    old.stop()
    id = world.json("memory", "add", "for the old one")["id"]
    name_server(world, {"url": openmemory.url("http")})
    synced = world.json("memory", "sync")
    assert synced["queued"] == 1 and "queue retry --server" in synced["problems"][0] and not openmemory.memories
    assert world.run("memory", "queue", "retry", id, "--to", "memory").status == 0
    assert openmemory.texts() == ["for the old one"]


def test_sync_imports_the_forks_fallback_file_once(world, openmemory):
    name_server(world, {"url": openmemory.url("http")})
    saved = {"memories": [{"id": "mem_0", "content": "Prefer café"}], "decisions": [{"chose": "pg"}], "preferences": {}}
    saved.update(lessons={"l1": {"text": "Pin versions"}}, metadata={"version": "1.0"}, tags=["a"])
    write(world.project / ".ai/memory-fallback.json", "\ufeff" + json.dumps(saved))
    assert [world.json("memory", "sync")["imported"] for _ in range(2)] == [3, 0]
    assert openmemory.texts() == ["Prefer café", '{"chose": "pg"}', "Pin versions"]


def test_a_rebuild_writes_nothing_outside_the_workspace_that_names_the_file(world, reference):
    name_server(world, {"command": reference.direct[0], "args": reference.direct[1:], "env": reference.env})
    world.run("trust", "--yes")
    write(reference.file, damaged := '{"type":"entity","name":"a","entityType":"t","observations":[]}\n{"ty')
    assert world.json("memory", "rebuild", "--yes")["error"]["code"] == "outside_workspace"
    assert reference.file.read_text() == damaged


def test_writes_follow_a_corrected_command_to_the_same_file(world, reference):
    for entry in ({**reference.entry, "command": "false"}, reference.entry):
        name_server(world, entry)
        world.run("trust", "--yes")
        world.run("memory", "add", entry["command"])
    assert reference.texts() == ["false", "sh"]


def test_leaving_safe_mode_replays_with_no_daemon(world, openmemory):
    name_server(world, {"url": openmemory.url("http")})
    world.run("fallback")
    assert world.json("memory", "add", "later")["outcome"] == "queued" and not openmemory.memories
    assert world.run("fallback", "--off").status == 0 and openmemory.texts() == ["later"]


def test_the_daemon_replays_with_the_entrys_own_token_and_without_the_sdk(world, openmemory):
    modules = world.base / "modules"
    main = f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=open({str(modules)!r}, 'w')))"
    program = (sys.executable, "-c", f"{main}; from healthd.__main__ import main; main()")
    daemon = world.daemon(world.project, program=program)
    openmemory.token, openmemory.says = "plainword", UNAVAILABLE
    name_server(world, {"url": openmemory.url("sse"), "headers": {"Authorization": "Bearer plainword"}})
    daemon.wait_for_log("memory.unreachable")
    world.run("memory", "add", "waits")
    assert b"plainword" not in b"".join(snapshot(world.state / "memory").values())
    openmemory.says = ""
    wait_for(lambda: openmemory.texts() == ["waits"], "the replay")
    daemon.stop()
    loaded = set(modules.read_text().split())
    assert "healthd.memory.replay" in loaded and not loaded & {"mcp", "httpx", "anyio", "jsonschema"}


def test_a_server_that_quotes_its_secrets_leaks_none(world):
    script = write(world.base / "leak.sh", 'echo "no login for $MEM_PAT or $2" >&2; exit 1')
    arguments = [str(script), "--api-key", "plantedflag"]
    name_server(world, {"command": "sh", "args": arguments, "env": {"MEM_PAT": "plantedvariable"}})
    said = "".join(world.run(*words).out for words in (["trust", "--yes"], ["memory", "add", "x"], ["diagnose"]))
    assert "no login for [masked] or [masked]" in said and "planted" not in said
    assert b"planted" not in b"".join(snapshot(world.state / "memory").values())
